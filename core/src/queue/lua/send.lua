-- Adds a batch of messages, or as many of its first ones as there is room for. A repeat gets the
-- first answer and adds nothing.
--
-- KEYS     (see store.lua), the sender's receipt, then those of single messages
-- ARGV     deadline, how long to keep the receipt in ms, the batch's number, max length or 0,
--          details or '', then the envelopes
--          The details give each envelope {delay, set time, group or '', body key or 0, dedupe key or 0},
--          with keys by their place after the receipt.
-- Returns  {how many were accepted, then for each duplicate among them its position and the first one's id}

local receipt, FIRST = KEYS[8], 6
local deadline, memory, number, max_length = tonumber(ARGV[1]), ARGV[2], ARGV[3], tonumber(ARGV[4])
local count = #ARGV - FIRST + 1

local last, answered = string.match(redis.call('GET', receipt) or '0 ', '^(%d+) (.*)')
if last == number then
  return answered == '' and {count} or cmsgpack.unpack(answered)
elseif now > deadline or tonumber(last) > tonumber(number) then
  return too_late()
end

if ARGV[5] == '' and max_length == 0 then
  if call_sliced('RPUSH', ready, ARGV, FIRST) == count then
    wake()
  end
  redis.call('SET', receipt, number .. ' ', 'PX', memory)
  return {count}
end

local details = ARGV[5] ~= '' and cmsgpack.unpack(ARGV[5]) or {}
local room = max_length > 0 and max_length - count_waiting() or count
local PLAIN = {0, 0, '', 0, 0}
redis.call('LLEN', ready)
for _, detail in ipairs(details) do
  if detail[4] > 0 and redis.call('EXISTS', KEYS[8 + detail[4]]) == 0 then
    return redis.error_reply('ERR a large body did not reach the server ahead of its message')
  end
end
-- A server that is out of memory refuses this first write, before anything has changed.
redis.call('SET', receipt, last .. ' ' .. answered, 'PX', memory)

local answer, full = {0}, false
for i = 1, count do
  local envelope = ARGV[FIRST + i - 1]
  local delay, at, group, body, dedupe = unpack(details[i] or PLAIN)
  local first = not full and dedupe > 0 and redis.call('GET', KEYS[8 + dedupe])
  full = not first and room <= 0
  if first then
    add_pair(answer, i, first)
  elseif not full then
    room = room - 1
    admit(envelope, math.max(due_after(delay), at), group)
    if dedupe > 0 then
      redis.call('SET', KEYS[8 + dedupe], id_of(envelope))
    end
  end
  if body > 0 then
    redis.call((first or full) and 'UNLINK' or 'PERSIST', KEYS[8 + body])
  end
  answer[1] = full and answer[1] or i
end
if flush() then
  wake()
end
redis.call('SET', receipt, number .. ' ' .. cmsgpack.pack(answer), 'PX', memory)
return answer
