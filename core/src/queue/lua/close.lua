-- Closes a partition that holds nothing, so that it has no keys. Safe to repeat.
--
-- KEYS     (see store.lua), leases, dead, paused
-- ARGV     for the home: the value that its `partitions` key had before the others were closed
-- Returns  1 if it is closed, else 0.

if redis.call('EXISTS', ready, urgent, suspects, parked, unpack(KEYS, 9, 11)) > 0
  or ARGV[1] and redis.call('GET', partitions) ~= ARGV[1] then
  return 0
end
redis.call('PEXPIRE', partitions, '0')
return 1
