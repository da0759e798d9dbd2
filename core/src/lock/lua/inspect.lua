-- Reads all that a lock has, at one instant.
--
-- KEYS     the lock, line, waiters
-- Returns  {the time, the key's TTL, its string or its hash's fields and values or nil,
--          a list of {id, place, entry} for those in line}

local lock, line, waiters = unpack(KEYS)

local holders = redis.pcall('GET', lock)
if type(holders) == 'table' then
  holders = redis.call('HEXISTS', lock, '#') == 1 and redis.call('HGETALL', lock) or holders
  if holders.err then
    return holders
  end
end
local places, waiting = redis.call('ZRANGE', line, '0', '-1', 'WITHSCORES'), {}
for i = 1, #places, 2 do
  waiting[#waiting + 1] = {places[i], tonumber(places[i + 1]), redis.call('HGET', waiters, places[i]) or ''}
end
return {(server_time()), redis.call('PTTL', lock), holders, waiting}
