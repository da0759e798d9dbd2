-- Does what release.lua does for each of several parties, each with a mutex of its own. Most have nobody
-- waiting, and defining the functions of `in_full` would take as long as freeing one does.
--
-- KEYS     for each party, all that release.lua takes for one
-- ARGV     as for release.lua
-- Returns  each party's answer from release.lua

local count, answers = #ARGV - 3, {}
local each = #KEYS / count
for i = 1, count do
  local lock, line = unpack(KEYS, (i - 1) * each + 1, i * each)
  if ARGV[3] == '0' and redis.call('EXISTS', line) == 0 then
    local holder = redis.pcall('GET', lock)
    answers[i] = type(holder) == 'string' and string.match(holder, '^%S*') == ARGV[3 + i] and redis.call('DEL', lock) or 0
  else
    answers[i] = in_full({unpack(KEYS, (i - 1) * each + 1, i * each)}, {ARGV[1], ARGV[2], ARGV[3], ARGV[3 + i]})[1]
  end
end
return answers
