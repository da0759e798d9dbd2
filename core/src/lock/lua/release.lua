-- For each party: gives up the lock or a place in its line. Then passes on what is free. Safe to repeat.
--
-- KEYS     (see parties.lua); tombstones that are not to be left need not be named
-- ARGV     (see parties.lua), how long to keep tombstones in ms or 0 if no late acquire can come, the parties' keys
-- Returns  for each party, 1 if it held the lock, else 0.

local keys, answers = {unpack(ARGV, 4)}, {}
local fits = load(keys)

-- Either branch deletes first, so that a server that is out of memory still runs the rest.
for i, key in ipairs(keys) do
  answers[i] = fits and record_of(key) and 1 or 0
  if answers[i] == 1 then
    remove(key)
  else
    leave_line(id_of(key))
  end
end
save()
for i = FIRST_TOMBSTONE, ARGV[3] ~= '0' and #KEYS or 0 do
  redis.call('SET', KEYS[i], '', 'PX', ARGV[3])
end
if fits then
  pass_on()
end
return answers
