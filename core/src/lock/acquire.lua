-- Takes the lock, or joins the line, or as a heartbeat keeps a place in it. Safe to repeat.
--
-- ARGV     (see line.lua), deadline, lease in ms, heartbeat number (0: do not wait), place (0: none yet)
-- Returns  the fence if the lock is the caller's, for a whole lease from now;
--          0 if it is busy and the caller does not wait;
--          {place, ms until it may be free with no wake-up to say so, or -1} if the caller is in line.

local deadline, lease, beat, place = tonumber(ARGV[4]), ARGV[5], ARGV[6], tonumber(ARGV[7])
local FOREIGN_POLL = 25

local now, micros = server_time()
if now > deadline then
  return too_late()
end

local function grant()
  redis.call('SET', lock, id, 'PX', lease)
  return next_fence(micros)
end

if redis.call('EXISTS', lock, line, tombstone) == 0 then
  return grant()
elseif redis.call('EXISTS', tombstone) == 1 then
  return 0
end

-- A server that is out of memory refuses only a script's first write. It may turn away newcomers, but
-- those in line start with a delete.
if place > 0 then
  redis.call('HDEL', waiters, '')
end

local holder = redis.call('GET', lock)
if holder == id then
  return grant()
elseif not holder then
  if pass_on(now, micros) then
    leave_line(id)
    return grant()
  end
  holder = redis.call('GET', lock) or ''
end
if beat == '0' then
  return 0
end

-- A waiter that was taken for dead returns to its old place.
place = tonumber(redis.call('ZSCORE', line, id)) or place
if place == 0 then
  place = math.max(micros, (redis.call('ZRANGE', line, '-1', '-1', 'WITHSCORES')[2] or 0) + 1)
end
redis.call('ZADD', line, digits(place), id)
redis.call('HSET', waiters, id, digits(now) .. ' ' .. beat .. ' ' .. lease)
redis.call('PEXPIRE', line, LIVENESS)
redis.call('PEXPIRE', waiters, LIVENESS)

-- Neither a foreign holder nor an expiry sends a wake-up, so the first in line watches for them.
if redis.call('ZRANK', line, id) > 0 then
  return {place, -1}
elseif not string.find(holder, '^%x+:%d+ redkit') then
  return {place, FOREIGN_POLL}
end
return {place, redis.call('PTTL', lock)}
