-- The line of waiters, shared by acquire.lua and release.lua.
--
-- KEYS  lock       string: the holder's id, with the lease as its TTL
--       line       sorted set: waiters' ids by order of arrival
--       waiters    hash: id -> "<time of last heartbeat> <its number> <lease>"
--       fence      string: the last fence, kept until the clock is safely past it
--       tombstone  present if this request's id has been withdrawn
-- ARGV  id, wake-up channel prefix, clock bound in ms, then the script's own

local lock, line, waiters, last_fence, tombstone = unpack(KEYS)
local id, channels, clock_bound = ARGV[1], ARGV[2], ARGV[3]

-- A waiter counts as dead this long after its last heartbeat.
local LIVENESS = 3000
-- Bounds one script's work. The next heartbeat carries on.
local MAX_SKIPPED = 2000

local function next_fence(micros)
  local last = tonumber(redis.call('SET', last_fence, digits(micros), 'PX', clock_bound, 'GET'))
  if not last or last < micros then
    return micros
  end
  redis.call('SET', last_fence, digits(last + 1), 'PX', digits((last - micros) / 1000 + clock_bound))
  return last + 1
end

local function leave_line(waiter)
  if redis.call('ZREM', line, waiter) == 1 then
    redis.call('HDEL', waiters, waiter)
  end
end

-- Hands the free lock to the first live waiter. Returns true if it is the caller's turn instead.
local function pass_on(now, micros)
  for _ = 1, MAX_SKIPPED do
    local first = redis.call('ZRANGE', line, '0', '0')[1]
    if not first or first == id then
      return true
    end
    local seen, beat, lease = string.match(redis.call('HGET', waiters, first) or '0 0 0', '(%d+) (%d+) (%d+)')
    leave_line(first)
    -- The grant lasts only while the waiter counts as alive, so dead ones cost one wait between them.
    local ttl = math.min(seen + LIVENESS - now, tonumber(lease))
    if ttl > 0 then
      redis.call('SET', lock, first, 'PX', digits(ttl))
      local client, number = string.match(first, '^(%x+):(%d+)')
      local news = table.concat({number, beat, digits(next_fence(micros)), digits(now + ttl - seen)}, ' ')
      -- An account may have no channels. The waiter's next heartbeat then finds the grant.
      redis.pcall('PUBLISH', channels .. client, news)
      return false
    end
  end
  return false
end

