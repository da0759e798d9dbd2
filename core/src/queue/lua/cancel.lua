-- Removes messages that are parked: delayed, or waiting for their turn in a group.
--
-- KEYS     (see store.lua), a receipt for this request, then those of single messages
-- ARGV     deadline, how long to keep the receipt in ms, the messages' endings (see finish.lua),
--          how many of the keys are theirs, 1 if the one ending is a guess that its envelope has no fields
-- Returns  how many were still parked, or the envelope if that guess was wrong. A repeat gets the first answer.

local receipt = KEYS[9]
local answered = redis.call('GET', receipt)
if answered then
  return tonumber(answered)
elseif now > tonumber(ARGV[1]) then
  return too_late()
end

local endings = cmsgpack.unpack(ARGV[3])
local envelope = ARGV[5] == '1' and redis.call('HGET', parked, endings[1][1])
if envelope and string.byte(envelope, 23) ~= 0x80 then
  return envelope
end

begin_draining()
local removed = 0
for _, ending in ipairs(endings) do
  if redis.call('HDEL', parked, ending[1]) == 1 then
    redis.call('ZREM', delayed, ending[1])
    finish(ending, tonumber(ARGV[4]))
    removed = removed + 1
    -- The next in its group may be among those still to be removed.
    if flush() then
      wake()
    end
  end
end
redis.call('SET', receipt, removed, 'PX', ARGV[2])
return removed
