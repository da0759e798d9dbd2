-- The line of waiters.

-- A waiter counts as dead this long after its last heartbeat.
local LIVENESS = 3000
-- Bounds one script's work. The next heartbeat carries on.
local MAX_STEPS = 2000

local function id_of(key)
  return key .. ' redkit' .. ARGV[1]
end

local function leave_line(waiter)
  if redis.call('ZREM', line, waiter) == 1 then
    redis.call('HDEL', waiters, waiter)
  end
end

local function hand_over(waiter, ttl, its_weight, beat, good_for)
  local fence = fence_digits(take_fences(last_fence, 1))
  local client, number, rest = string.match(waiter, '^(%x+):(%d+) redkit(.*)')
  local key = client .. ':' .. number
  -- An id that names no host is its own record.
  add(key, string.find(rest, '^@') and key .. ' redkit+' .. fence .. rest or waiter, digits(ttl), its_weight)
  save()
  -- An account may have no channels. The waiter's next heartbeat then finds the grant.
  redis.pcall('PUBLISH', channels .. client, table.concat({number, beat, fence, digits(good_for)}, ' '))
end

-- Hands what is free to the first live waiters. One that does not fit holds up all behind it, so none starves.
-- Returns true if `caller` is next.
local function pass_on(caller)
  local now = server_time()
  for _ = 1, MAX_STEPS do
    if not has_room(1) then
      return false
    end
    local first = redis.call('ZRANGE', line, '0', '0')[1]
    if not first or first == caller then
      return true
    end
    local seen, beat, lease, its_weight, its_permits =
      string.match(redis.call('HGET', waiters, first) or '0 0 0', '(%d+) (%d+) (%d+) ?(%d*) ?(%d*)')
    -- The grant lasts only while the waiter counts as alive, so dead ones cost one wait between them.
    -- One that wants another kind of lock is told so at its next heartbeat.
    local ttl = its_permits == permits and math.min(seen + LIVENESS - now, tonumber(lease)) or 0
    its_weight = tonumber(its_weight) or 1
    if ttl > 0 and not has_room(its_weight) then
      return false
    end
    leave_line(first)
    if ttl > 0 then
      hand_over(first, ttl, its_weight, beat, now + ttl - seen)
    end
  end
  return false
end

