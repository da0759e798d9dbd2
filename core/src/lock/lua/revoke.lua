-- Marks holders' records, so that they cannot renew. Their leases stay as they are. Safe to repeat.
--
-- KEYS     the lock
-- ARGV     the holders' keys
-- Returns  how many of them still hold it.

local lock, found = KEYS[1], 0

local function marked(record)
  return string.gsub(record, '^(%S+ redkit)[+!]?', '%1!', 1)
end

local holder = redis.pcall('GET', lock)
for _, key in ipairs(ARGV) do
  local hold = type(holder) == 'table' and redis.call('HGET', lock, key)
  local is_sole = type(holder) == 'string' and string.match(holder, '^%S*') == key
  if hold or is_sole then
    found = found + 1
  end
  if hold then
    redis.call('HSET', lock, key, string.sub(hold, 1, 16) .. marked(string.sub(hold, 17)))
  elseif is_sole then
    redis.call('SET', lock, (marked(holder)), 'KEEPTTL')
  end
end
return found
