-- Makes the caller a key's one loader, unless it has one or its entry has changed. Safe to repeat.
--
-- KEYS     the entry, its claim
-- ARGV     the start of the entry as the caller read it, the caller's token, how long a claim lasts in ms
-- Returns  nil if the entry has changed, else the claim: its loader's token, and a stamp. A late copy of this
--          request gets another stamp, so it cannot revive a claim that an invalidation has ended.

local entry, claim = unpack(KEYS)
local HEADER_END = 11

if redis.call('GETRANGE', entry, '0', HEADER_END) ~= ARGV[1] then
  return false
end
local holder = redis.call('GET', claim)
if not holder then
  holder = ARGV[2] .. ' ' .. digits(select(2, server_time()))
  redis.call('SET', claim, holder, 'PX', ARGV[3])
end
return holder
