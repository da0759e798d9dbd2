-- Takes entries out of the dead letters, and either queues each again or deletes what it owns.
-- An entry that is already gone is skipped, so this is safe to repeat.
--
-- KEYS     (see store.lua), dead, then the hashes of bodies
-- ARGV     a list of {entry id, element to queue or '', its group or '', bodies key or 0, its field there},
--          with keys by their place after dead; 1 to queue them
-- Returns  how many entries were still there.

local dead, taken = KEYS[9], 0

begin_draining()
for _, letter in ipairs(cmsgpack.unpack(ARGV[1])) do
  local entry, element, group, bodies, field = unpack(letter)
  if redis.call('XDEL', dead, entry) == 1 then
    taken = taken + 1
    if ARGV[2] == '1' then
      admit(element, 0, group)
    elseif bodies > 0 then
      redis.call('HDEL', KEYS[9 + bodies], field)
    end
  end
end
if flush() then
  wake()
end
-- A stream, unlike a list, stays when it is empty.
if redis.call('XLEN', dead) == 0 then
  redis.call('DEL', dead)
end
return taken
