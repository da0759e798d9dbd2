-- A consumer's one request: settles messages, claims more, and renews the lease on all that it holds.
-- A repeat gets the same batch and changes nothing.
--
-- KEYS     (see settle.lua), receipt, paused, rate, done
-- ARGV     (see settle.lua), then:
--          deadline, lease in ms, how long to keep a receipt in ms, 1 if this may be a repeat,
--          number of this exchange, number of the last one if anything is still held from it or else 0,
--          how many messages it still holds, their manifest (see holdings.rs),
--          how many it wants, 1 if it can run a suspect alone, 1 to ignore expired consumers,
--          1 to claim even if paused, rate limit or 0, its period in ms, how many it has acked
-- Returns  'lost' if the consumer's messages were taken from it, else a list of:
--          the batch or nil, what is left (see LEFT below), ms until more may be due or -1,
--          the token of a consumer whose lease has run out or nil, the count of partitions.

local receipt, paused, rate, done = unpack(KEYS, 12, 15)
local deadline, lease, memory, repeated, number, base, holding, manifest, want, alone, ignore_expired,
  ignore_pause, rate_limit, rate_period, acked = unpack(ARGV, 3)
holding, want, rate_limit = tonumber(holding), tonumber(want), tonumber(rate_limit)
local LEFT = {nothing = 0, more = 1, suspects = 2}
local MAX_PROMOTED = 256
local DONE_TTL = 10000
local batch_field = token .. ':' .. number

-- Bars copies that are still on their way. They must not claim, even if this consumer is recovered first.
local function leave_receipt()
  redis.call('SET', receipt, number, 'PX', memory)
end

local last = string.match(redis.call('HGET', claims, token) or '0', '^%d+')
if last == number then
  begin_draining()
  leave_receipt()
  redis.call('ZADD', leases, digits(now + lease), token)
  return {redis.call('HGET', claims, batch_field), LEFT.more, -1, false, partition_count()}
elseif last == '0' and tonumber(redis.call('GET', receipt) or 0) >= tonumber(number) then
  return holding > 0 and 'lost' or {false, LEFT.more, -1, false, partition_count()}
elseif last ~= base then
  return 'lost'
elseif now > tonumber(deadline) then
  return too_late()
end

-- Returns how many ms remain until the next delayed message is due, if there is one.
local function promote_due()
  local due = redis.call('ZRANGE', delayed, '0', '0', 'WITHSCORES')[2]
  if due and tonumber(due) <= now then
    local ids = redis.call('ZRANGEBYSCORE', delayed, '-inf', digits(now), 'LIMIT', '0', MAX_PROMOTED)
    for _, envelope in ipairs(redis.call('HMGET', parked, unpack(ids))) do
      enqueue(envelope)
    end
    flush()
    redis.call('HDEL', parked, unpack(ids))
    redis.call('ZREMRANGEBYRANK', delayed, '0', #ids - 1)
    due = redis.call('ZRANGE', delayed, '0', '0', 'WITHSCORES')[2]
  end
  return due and math.max(due - now, 0)
end

local function find_expired()
  local found = redis.call('ZRANGEBYSCORE', leases, '-inf', digits(now), 'LIMIT', '0', '2')
  return found[found[1] == token and 2 or 1] or false
end

-- The rate key lists the time of each delivery in the last period. Returns how many more may start
-- now, and if none, how soon one may.
local function rate_allowance()
  local times, passed = redis.call('LRANGE', rate, '0', want), 0
  while times[passed + 1] and times[passed + 1] + rate_period < now do
    passed = passed + 1
  end
  redis.call('LTRIM', rate, passed, '-1')
  local allowed = math.max(rate_limit - redis.call('LLEN', rate), 0)
  return allowed, allowed == 0 and math.max((times[passed + 1] or 0) + rate_period + 1 - now, 1)
end

local function record_deliveries(count)
  local times, time = {}, digits(now)
  for i = 1, count do
    times[i] = time
  end
  call_sliced('RPUSH', rate, times)
  redis.call('PEXPIRE', rate, digits(rate_period + 1))
end

-- Stores the batch before it leaves the lists, so a refusal loses nothing.
local function claim(count, from_suspects)
  local list = from_suspects and suspects or ready
  local elements = from_suspects and {} or redis.call('ZRANGE', urgent, '0', count - 1)
  local from_urgent = #elements
  if from_urgent < count then
    local listed = redis.call('LRANGE', list, '0', count - from_urgent - 1)
    if from_urgent == 0 then
      elements = listed
    else
      for i, element in ipairs(listed) do
        elements[from_urgent + i] = element
      end
    end
  end
  if #elements == 0 then
    return false, 0
  end
  local batch = cmsgpack.pack(elements)
  redis.call('HSET', claims, batch_field, batch)
  if from_urgent > 0 then
    redis.call('ZREMRANGEBYRANK', urgent, '0', from_urgent - 1)
  end
  redis.call('LTRIM', list, #elements - from_urgent, '-1')
  return batch, #elements
end

begin_draining()
local news = settle()
if acked ~= '0' then
  redis.call('SET', done, digits((redis.call('GET', done) or 0) + acked), 'PX', DONE_TTL)
end
local next_in = promote_due()
-- A dead consumer's messages go first, so the caller recovers them before it claims.
local expired = ignore_expired == '0' and find_expired()
local open = ignore_pause == '1' or redis.call('EXISTS', paused) == 0
local has_suspects = redis.call('EXISTS', suspects) == 1
local batch, claimed = false, 0

if open and want > 0 and rate_limit > 0 then
  local allowed, opens_in = rate_allowance()
  want, open = math.min(want, allowed), allowed > 0
  next_in = opens_in and math.min(opens_in, next_in or opens_in) or next_in
end
if open and want > 0 and not expired and (alone == '1' or not has_suspects) then
  batch, claimed = claim(has_suspects and 1 or want, has_suspects)
  if claimed > 0 and rate_limit > 0 then
    record_deliveries(claimed)
  end
end

if repeated == '1' or holding + claimed == 0 and last ~= '0' then
  leave_receipt()
end
if holding + claimed > 0 then
  redis.call('HSET', claims, token, number .. ' ' .. (holding + claimed) .. ' ' .. manifest)
  redis.call('ZADD', leases, digits(now + lease), token)
elseif last ~= '0' then
  forget_consumer()
end

local left = LEFT.nothing
if open and redis.call('EXISTS', ready, urgent, suspects) > 0 then
  left = has_suspects and LEFT.suspects or LEFT.more
end
-- A consumer that is now busy also hands on its watch over the next delayed message.
if left ~= LEFT.nothing or open and (news or claimed > 0) and next_in and next_in <= 1000 then
  wake()
end
return {batch, left, next_in or -1, expired, partition_count()}
