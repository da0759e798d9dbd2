-- Adds a batch of messages, or as many of its first ones as there is room for. A repeat gets the
-- first answer and adds nothing.
--
-- KEYS     (see store.lua), the sender's receipt, then those of single messages
-- ARGV     deadline, how long to keep the receipt in ms, the batch's number, that of one which must have run just
--          before or 0, max length or 0, 1 if bodies are staged, details (see accept.lua) or '',
--          the count of partitions, then the envelopes
-- Returns  what `accept` does, 'early' if the batch before it has not run, or 'closed' if the partition is not
--          open under that count.

local receipt, FIRST = KEYS[9], 9
local deadline, memory, number, after, max_length = tonumber(ARGV[1]), ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])
local staged, count = ARGV[6] == '1', #ARGV - FIRST + 1

local last, answered = string.match(redis.call('GET', receipt) or '0 ', '^(%d+) (.*)')
-- A later batch runs only after this one has been taken whole, or given up on.
if tonumber(last) >= tonumber(number) then
  -- A write, so that waiting for replicas covers the first copy too.
  redis.call('PEXPIRE', receipt, memory)
  return last == number and answered ~= '' and cmsgpack.unpack(answered) or {count}
elseif now > deadline then
  return too_late()
elseif after ~= '0' and after ~= last then
  return 'early'
elseif partition_count() ~= tonumber(ARGV[8]) then
  return 'closed'
end

if ARGV[7] == '' and max_length == 0 then
  if staged then
    room_for(staged, 0)
    keep_bodies()
  end
  if call_sliced('RPUSH', ready, ARGV, FIRST) == count then
    wake()
  end
  redis.call('SET', receipt, number .. ' ', 'PX', memory)
  return {count}
end

local details = ARGV[7] ~= '' and cmsgpack.unpack(ARGV[7]) or {}
local room = room_for(staged, max_length)
-- A server that is out of memory refuses this first write, before anything has changed.
redis.call('SET', receipt, last .. ' ' .. answered, 'PX', memory)
local answer = accept(ARGV, FIRST, staged, details, room)
redis.call('SET', receipt, number .. ' ' .. cmsgpack.pack(answer), 'PX', memory)
return answer
