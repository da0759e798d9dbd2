-- Takes entries out of the dead letters, and either queues each again or deletes what it owns.
-- An entry that is already gone is skipped, so this is safe to repeat.
--
-- KEYS     (see store.lua), dead, then the body keys to delete
-- ARGV     a list of {entry id, element to queue or '', its group or '', body key or 0},
--          with keys by their place after dead; 1 to queue them
-- Returns  how many entries were still there.

local dead, taken = KEYS[8], 0

begin_draining()
for _, letter in ipairs(cmsgpack.unpack(ARGV[1])) do
  local entry, element, group, body = unpack(letter)
  if redis.call('XDEL', dead, entry) == 1 then
    taken = taken + 1
    if ARGV[2] == '1' then
      admit(element, 0, group)
    elseif body > 0 then
      redis.call('UNLINK', KEYS[8 + body])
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
