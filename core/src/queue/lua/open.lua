-- Opens a partition for sends under a count. The first partition, the home, speaks for the queue: it refuses
-- a count other than the one in use, and says whether the others are to be paused.
--
-- KEYS     (see store.lua), paused
-- ARGV     deadline, the count, a value that no other call uses, and for all but the home, 1 to pause or 0
-- Returns  {the count in use, 1 if paused}

local paused, count, pause = KEYS[9], tonumber(ARGV[2]), ARGV[4]

if now > tonumber(ARGV[1]) then
  return too_late()
end
local stored = partition_count()
-- Splitting a queue would move its groups away from their waiting messages.
if not pause and stored ~= count and (stored > 1 or redis.call('EXISTS', groups) == 1) then
  return {stored, 0}
end
redis.call('SET', partitions, count .. ' ' .. ARGV[3])
if not pause and stored ~= count then
  -- Idle workers learn of the partitions from the home.
  wake()
elseif pause == '1' then
  redis.call('SET', paused, digits(now), 'NX')
elseif pause then
  redis.call('PEXPIRE', paused, '0')
end
return {count, redis.call('EXISTS', paused)}
