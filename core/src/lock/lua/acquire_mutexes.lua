-- Does what acquire.lua does for each of several parties, each with a mutex of its own. Most are free, and
-- defining the functions of `in_full` would take as long as granting one does.
--
-- KEYS     for each party, all that parties.lua lists for one
-- ARGV     as for acquire.lua
-- Returns  each party's answer from acquire.lua

local now, micros = server_time()
if now > tonumber(ARGV[3]) then
  return too_late()
end

local count, answers, usual_mark = #KEYS / 5, {}, mark_of(micros)
for i = 1, count do
  local lock, line, waiters, last_fence, tombstone = unpack(KEYS, i * 5 - 4, i * 5)
  if redis.call('EXISTS', lock, line, tombstone) == 0 then
    answers[i] = take_fences(last_fence, 1)
    redis.call('SET', lock, ARGV[4 + i] .. (answers[i] == micros and usual_mark or mark_of(answers[i])), 'PX', ARGV[4])
  else
    local own = {ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[4 + i], ARGV[4 + count + i]}
    local answer = in_full({lock, line, waiters, last_fence, tombstone}, own)
    answers[i] = answer[1] or answer
  end
end
return answers
