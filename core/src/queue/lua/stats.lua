-- Counts a partition's messages at one instant.
--
-- KEYS     (see store.lua), leases, claims, dead, paused, done
-- Returns  {{ready, active, delayed, dead, 1 if paused, recent acks, the time}, consumers' tokens,
--          the start of each list's first element}

local leases, claims, dead, paused, done = unpack(KEYS, 9, 13)

local active, tokens, heads = 0, redis.call('ZRANGE', leases, '0', '-1'), {}
for _, token in ipairs(tokens) do
  active = active + string.match(redis.call('HGET', claims, token) or '0 0', '^%d+ (%d+)')
end
for i, list in ipairs({ready, urgent, suspects}) do
  heads[i] = string.sub(redis.call(list == urgent and 'ZRANGE' or 'LRANGE', list, '0', '0')[1] or '', 1, 22)
end
local not_due = redis.call('ZCOUNT', delayed, '(' .. digits(now), '+inf')
local counts = {
  count_waiting() - not_due, active, not_due, redis.call('XLEN', dead), redis.call('EXISTS', paused),
  tonumber(redis.call('GET', done) or 0), now,
}
return {counts, tokens, heads}
