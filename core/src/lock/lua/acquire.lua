-- Takes the lock, or joins the line, or as a heartbeat keeps a place in it. Safe to repeat.
--
-- ARGV     (see line.lua), deadline, lease in ms, weight, heartbeat number (0: do not wait), place (0: none yet)
-- Returns  the fence if the lock is the caller's, for a whole lease from now;
--          0 if it is busy and the caller does not wait;
--          {place, ms until it may be free with no wake-up to say so, or -1} if the caller is in line;
--          {its number of permits, or 0 for a mutex} if it is held as another kind of lock.

local deadline, lease, weight, beat, place = tonumber(ARGV[5]), ARGV[6], tonumber(ARGV[7]), ARGV[8], ARGV[9]

local now, micros = server_time()
if now > deadline then
  return too_late()
end

local function grant()
  local fence = next_fence(micros)
  add(record_of(id, fence), lease, weight)
  return tonumber(fence)
end

local keys_found = redis.call('EXISTS', lock, line, tombstone)
if keys_found == 0 then
  return grant()
end
local state = load()
local unopposed = keys_found == 1 and state == 'taken'
if not unopposed and redis.call('EXISTS', tombstone) == 1 then
  return 0
elseif state == 'other' then
  local totals = redis.pcall('HGET', lock, '#')
  if type(totals) == 'string' and #totals == 32 then
    return {(struct.unpack('>d', totals))}
  end
  -- This fails unless the key is a string.
  redis.call('GET', lock)
  return {0}
end

-- A server that is out of memory refuses only a script's first write. It may turn away newcomers, but
-- those in line start with a delete.
if place ~= '0' then
  redis.call('HDEL', waiters, '')
end

if own() or unopposed and has_room(weight) then
  return grant()
elseif pass_on(now, micros) and has_room(weight) then
  leave_line(id)
  local fence = grant()
  pass_on(now, micros)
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
redis.call('HSET', waiters, id, table.concat({digits(now), beat, lease, ARGV[7], permits}, ' '))
redis.call('PEXPIRE', line, LIVENESS)
redis.call('PEXPIRE', waiters, LIVENESS)

-- Neither a foreign holder nor an expiry sends a wake-up, so the first in line watches for them.
return {place, redis.call('ZRANK', line, id) > 0 and -1 or free_in()}
