-- Gives up the lock or a place in its line, and passes on what is free. Safe to repeat.
--
-- ARGV     (see line.lua), how long in ms to refuse late copies of this id's acquire (0: none can come)
-- Returns  1 if the caller held the lock, else 0.

local fits = load() ~= 'other'
local held = fits and own()

-- Either branch deletes first, so that a server that is out of memory still runs the rest.
if held then
  remove()
else
  leave_line(id)
end
if ARGV[5] ~= '0' then
  redis.call('SET', tombstone, '', 'PX', ARGV[5])
end
if fits and has_room(1) and redis.call('EXISTS', line) == 1 then
  pass_on(server_time())
end
return held and 1 or 0
