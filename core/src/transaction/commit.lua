-- Checks a transaction's conditions, and only then applies its writes, sends and ack.
--
-- KEYS     every key of the plan
-- ARGV     the plan: a list of
--            the locks: {{the holder's key, 1 if shared, the lock's key}, ...}
--            the message: {} or {first key, last key, its ack}
--            types to check: {key, type, key, type, ...}
--            the writes: {{name, argument, ...}, ...}
--            the sends: {{first key, last key, batch}, ...}
-- Returns  'lost' if the message is no longer the caller's, or 'lost <how many locks come before>'; the position of a queue that is
--          full, negative if it is closed; an error if nothing was applied; or else the writes' replies, errors among them.

local locks, message, types, writes, sends = unpack((cmsgpack.unpack(ARGV[1])))

local function open(part)
  local keys = {}
  for i = part[1], part[2] do
    keys[#keys + 1] = KEYS[i]
  end
  return open_queue(keys)
end

local acked = message[1] and open(message)
if acked and not acked.is_held(message[3]) then
  return 'lost'
end
for position, lock in ipairs(locks) do
  if not holds_lock(KEYS[lock[3]], lock[1], lock[2]) then
    return 'lost ' .. position - 1
  end
end
for position, send in ipairs(sends) do
  send.queue = open(send)
  if not send.queue.is_open(send[3]) then
    return -position
  elseif not send.queue.fits(send[3]) then
    return position
  end
end
for i = 1, #types, 2 do
  local found = redis.call('TYPE', types[i]).ok
  if found ~= 'none' and found ~= types[i + 1] then
    return redis.error_reply('WRONGTYPE a write needs a ' .. types[i + 1] .. ', and its key holds a ' .. found)
  end
end

local replies = {}
for i, write in ipairs(writes) do
  replies[i] = redis.pcall(unpack(write))
  if i == 1 and type(replies[1]) == 'table' and replies[1].err then
    return replies[1]
  end
end
for _, send in ipairs(sends) do
  send.queue.accept(send[3])
end
if acked then
  acked.ack(message[3])
end
return replies
