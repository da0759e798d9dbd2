-- Sets items' bits, unless the filter has another shape. Safe to repeat.
--
-- KEYS     the filter
-- ARGV     its header, how many bits each item has, then their offsets
-- Returns  how many of the items were new, or the header if that differs.

local filter, header, hashes = KEYS[1], ARGV[1], tonumber(ARGV[2])

local stored = redis.call('GETRANGE', filter, '0', #header - 1)
if stored ~= '' and stored ~= header then
  return stored
end
-- Also a write for a repeat, so that waiting for replicas covers the first copy too.
redis.call('SETRANGE', filter, '0', header)
local new = 0
for first = 3, #ARGV, hashes do
  local were_set = 0
  for i = first, first + hashes - 1 do
    were_set = were_set + redis.call('SETBIT', filter, ARGV[i], '1')
  end
  new = were_set < hashes and new + 1 or new
end
return new
