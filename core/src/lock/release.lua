-- Gives up the lock or a place in its line, and passes a free lock on. Safe to repeat.
--
-- ARGV     (see line.lua), how long in ms to refuse late copies of this id's acquire (0: none can come)
-- Returns  1 if the caller held the lock, else 0.

local holder = redis.pcall('GET', lock)
local held = holder == id

-- Either branch deletes first, so that a server that is out of memory still runs the rest.
if held then
  redis.call('DEL', lock)
else
  leave_line(id)
end
if ARGV[4] ~= '0' then
  redis.call('SET', tombstone, '', 'PX', ARGV[4])
end
if (held or not holder) and redis.call('EXISTS', line) == 1 then
  pass_on(server_time())
end
return held and 1 or 0
