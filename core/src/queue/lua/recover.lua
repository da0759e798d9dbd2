-- Settles all that an expired consumer held, unless it came back or someone else was first.
--
-- KEYS     (see settle.lua)
-- ARGV     (see settle.lua), the consumer's record and the end of its lease, as the caller read them
-- Returns  1 if this call recovered it, else 0.

local expiry = tonumber(redis.call('ZSCORE', leases, token))
if expiry ~= tonumber(ARGV[4]) or expiry > now or (redis.call('HGET', claims, token) or '') ~= ARGV[3] then
  return 0
end
begin_draining()
if settle() then
  wake()
end
forget_consumer()
return 1
