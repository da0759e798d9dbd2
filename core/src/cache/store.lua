-- Stores what was loaded and ends the claim, unless an invalidation has ended it first. Safe to repeat.
--
-- KEYS     the entry, its claim
-- ARGV     the claim as it was granted, how long to keep the entry in ms or 0 for not at all, the entry
-- Returns  1 if it was stored, else 0.

local entry, claim = unpack(KEYS)

if redis.call('GET', claim) ~= ARGV[1] then
  return 0
elseif ARGV[2] == '0' then
  redis.call('DEL', entry)
else
  redis.call('SET', entry, ARGV[3], 'PX', ARGV[2])
end
redis.call('DEL', claim)
return 1
