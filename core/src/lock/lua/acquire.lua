-- For each party: takes the lock, or joins the line, or as a heartbeat keeps a place in it. Safe to repeat.
--
-- ARGV     (see parties.lua), deadline, lease in ms, the parties' keys, and then for each of them
--          "<heartbeat number, or 0 not to wait> <place in line, or 0 for none yet>"
-- Returns  the lock's number of permits as text, or '0' for a mutex, if it is held as another kind; else for each party:
--          its fence if it has the lock, for a whole lease from now;
--          0 if the lock is busy and it does not wait;
--          {place, ms until the lock may be free with no wake-up to say so, or -1} if it is in line.

local lease, count = ARGV[4], #KEYS - FIRST_TOMBSTONE + 1
local keys = {unpack(ARGV, 5, 4 + count)}

local now, micros = server_time()
if now > tonumber(ARGV[3]) then
  return too_late()
elseif not load(keys) then
  local totals = redis.pcall('HGET', lock, '#')
  if type(totals) == 'string' and #totals == 32 then
    return digits(struct.unpack('>d', totals))
  end
  -- This fails unless the key is a string.
  redis.call('GET', lock)
  return '0'
end

local function grant(key, fence)
  add(key, key .. mark_of(fence), lease, weight)
  return fence
end

local function contend(key, tombstone, beat, place)
  local id = id_of(key)
  if redis.call('EXISTS', tombstone) == 1 then
    return 0
  end
  -- A server that is out of memory refuses only a script's first write. It may turn away newcomers, but
  -- those in line start with a delete.
  if place ~= '0' then
    redis.call('HDEL', waiters, '')
  end
  if record_of(key) or pass_on(id) and has_room(weight) then
    local fence = grant(key, take_fences(last_fence, 1))
    save()
    leave_line(id)
    pass_on()
    return fence
  elseif beat == '0' then
    return 0
  end

  -- A waiter that was taken for dead returns to its old place.
  place = tonumber(redis.call('ZSCORE', line, id) or place)
  if place == 0 then
    place = math.max(micros, (redis.call('ZRANGE', line, '-1', '-1', 'WITHSCORES')[2] or 0) + 1)
  end
  redis.call('ZADD', line, digits(place), id)
  redis.call('HSET', waiters, id, table.concat({digits(now), beat, lease, digits(weight), permits}, ' '))
  redis.call('PEXPIRE', line, LIVENESS)
  redis.call('PEXPIRE', waiters, LIVENESS)
  -- Neither a foreign holder nor an expiry sends a wake-up, so the first in line watches for them.
  return {place, redis.call('ZRANK', line, id) > 0 and -1 or free_in()}
end

local answers = {}
if count > 0 and has_room(weight * count) and redis.call('EXISTS', line, unpack(KEYS, FIRST_TOMBSTONE)) == 0 then
  -- One that has been handed the lock gets it confirmed even by a server that is out of memory.
  if record_of(keys[1]) then
    redis.call('HDEL', waiters, '')
  end
  local first = take_fences(last_fence, count)
  for i, key in ipairs(keys) do
    answers[i] = grant(key, first + i - 1)
  end
  save()
else
  for i, key in ipairs(keys) do
    answers[i] = contend(key, KEYS[FIRST_TOMBSTONE + i - 1], string.match(ARGV[4 + count + i], '(%d+) (%d+)'))
  end
end
return answers
