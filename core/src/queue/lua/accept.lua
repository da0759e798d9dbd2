-- Takes in a batch of new messages. Follows store.lua.
--
-- Envelopes are `list[first]` onwards. `details` is empty, or has for each: delay, set time, group or '',
-- dedupe key or 0. Keys are given by their place after the store's and the one that follows. If bodies
-- are `staged`, the first two are the hash that they are in and the one that keeps them.

-- Fails, with nothing written, if the batch could not be stored. Returns how many more fit, or nil for any number.
local function room_for(staged, max_length)
  redis.call('LLEN', ready)
  if staged and redis.call('EXISTS', KEYS[10]) == 0 then
    error(redis.error_reply('ERR a large body did not reach the server ahead of its message'))
  end
  return max_length > 0 and max_length - count_waiting() or nil
end

local function keep_bodies()
  redis.call('RENAME', KEYS[10], KEYS[11])
  redis.call('PERSIST', KEYS[11])
end

-- Returns {how many were accepted, then for each duplicate among them its position and the first one's id}.
local function accept(list, first, staged, details, room)
  if staged then
    keep_bodies()
  end
  local answer, full = {0}, false
  for i = 1, #list - first + 1 do
    local envelope = list[first + i - 1]
    local delay, at, group, dedupe = 0, 0, '', 0
    if details[1] then
      delay, at, group, dedupe = unpack(details, i * 4 - 3, i * 4)
    end
    local original = not full and dedupe > 0 and redis.call('GET', KEYS[9 + dedupe])
    full = not original and room and room <= 0
    if original then
      add_pair(answer, i, original)
    elseif not full then
      room = room and room - 1
      admit(envelope, math.max(due_after(delay), at), group)
      if dedupe > 0 then
        redis.call('SET', KEYS[9 + dedupe], id_of(envelope))
      end
    end
    if staged and (original or full) then
      redis.call('HDEL', KEYS[11], i - 1)
    end
    answer[1] = full and answer[1] or i
  end
  if flush() then
    wake()
  end
  return answer
end

