-- The line of waiters, shared by acquire.lua and release.lua.
--
-- KEYS  (see record.lua), then:
--       line       sorted set: waiters' ids by order of arrival
--       waiters    hash: id -> "<time of last heartbeat> <its number> <lease> <weight> <permits>"
--       fence      string: the last fence, kept until the clock is safely past it
--       tombstone  present if this request's id has been withdrawn
-- ARGV  (see record.lua), wake-up channel prefix, clock bound in ms, then the script's own

local line, waiters, last_fence, tombstone = unpack(KEYS, 2)
local channels, clock_bound = ARGV[3], ARGV[4]

-- A waiter counts as dead this long after its last heartbeat.
local LIVENESS = 3000
-- Bounds one script's work. The next heartbeat carries on.
local MAX_STEPS = 2000

-- Returns it in digits.
local function next_fence(micros)
  local fence = digits(micros)
  local last = tonumber(redis.call('SET', last_fence, fence, 'PX', clock_bound, 'GET'))
  if last and last >= micros then
    fence = digits(last + 1)
    redis.call('SET', last_fence, fence, 'PX', digits((last - micros) / 1000 + clock_bound))
  end
  return fence
end

local function leave_line(waiter)
  if redis.call('ZREM', line, waiter) == 1 then
    redis.call('HDEL', waiters, waiter)
  end
end

-- Hands what is free to the first live waiters. One that does not fit holds up all behind it, so none starves.
-- Returns true if the caller is next.
local function pass_on(now, micros)
  for _ = 1, MAX_STEPS do
    if not has_room(1) then
      return false
    end
    local first = redis.call('ZRANGE', line, '0', '0')[1]
    if not first or first == id then
      return true
    end
    local seen, beat, lease, weight, kind =
      string.match(redis.call('HGET', waiters, first) or '0 0 0', '(%d+) (%d+) (%d+) ?(%d*) ?(%d*)')
    -- The grant lasts only while the waiter counts as alive, so dead ones cost one wait between them.
    -- One that wants another kind of lock is told so at its next heartbeat.
    local ttl = kind == permits and math.min(seen + LIVENESS - now, tonumber(lease)) or 0
    weight = tonumber(weight) or 1
    if ttl > 0 and not has_room(weight) then
      return false
    end
    leave_line(first)
    if ttl > 0 then
      local fence, client, number = next_fence(micros), string.match(first, '^(%x+):(%d+)')
      add(record_of(first, fence), digits(ttl), weight)
      -- An account may have no channels. The waiter's next heartbeat then finds the grant.
      redis.pcall('PUBLISH', channels .. client, table.concat({number, beat, fence, digits(now + ttl - seen)}, ' '))
    end
  end
  return false
end

