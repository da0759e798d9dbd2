-- Stops or resumes deliveries.
--
-- KEYS     (see store.lua), paused
-- ARGV     deadline, 1 to pause
-- Returns  the count of partitions.

if now > tonumber(ARGV[1]) then
  return too_late()
end
begin_draining()
if ARGV[2] == '1' then
  redis.call('SET', KEYS[9], digits(now), 'NX')
elseif redis.call('DEL', KEYS[9]) == 1 then
  wake()
end
return partition_count()
