-- Counts a queue's messages at one instant.
--
-- KEYS     (see store.lua), leases, claims, dead, paused
-- Returns  {ready, active, delayed, dead, 1 if paused}

local leases, claims, dead, paused = unpack(KEYS, 8, 11)

local active = 0
for _, token in ipairs(redis.call('ZRANGE', leases, '0', '-1')) do
  active = active + string.match(redis.call('HGET', claims, token) or '0 0', '^%d+ (%d+)')
end
local not_due = redis.call('ZCOUNT', delayed, '(' .. digits(now), '+inf')
return {count_waiting() - not_due, active, not_due, redis.call('XLEN', dead), redis.call('EXISTS', paused)}
