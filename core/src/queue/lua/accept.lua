-- Takes in a batch of new messages. Follows store.lua.
--
-- Envelopes are `list[first]` onwards. `details` gives each {delay, set time, group or '', body key or 0,
-- dedupe key or 0}, or is empty. Keys are given by their place after the store's and the one that follows.

local PLAIN = {0, 0, '', 0, 0}

-- Fails, with nothing written, if the batch could not be stored. Returns how many more fit, or nil for any number.
local function room_for(details, max_length)
  redis.call('LLEN', ready)
  for _, detail in ipairs(details) do
    if detail[4] > 0 and redis.call('EXISTS', KEYS[8 + detail[4]]) == 0 then
      error(redis.error_reply('ERR a large body did not reach the server ahead of its message'))
    end
  end
  return max_length > 0 and max_length - count_waiting() or nil
end

-- Returns {how many were accepted, then for each duplicate among them its position and the first one's id}.
local function accept(list, first, details, room)
  local answer, full = {0}, false
  for i = 1, #list - first + 1 do
    local envelope = list[first + i - 1]
    local delay, at, group, body, dedupe = unpack(details[i] or PLAIN)
    local original = not full and dedupe > 0 and redis.call('GET', KEYS[8 + dedupe])
    full = not original and room and room <= 0
    if original then
      add_pair(answer, i, original)
    elseif not full then
      room = room and room - 1
      admit(envelope, math.max(due_after(delay), at), group)
      if dedupe > 0 then
        redis.call('SET', KEYS[8 + dedupe], id_of(envelope))
      end
    end
    if body > 0 then
      redis.call((original or full) and 'UNLINK' or 'PERSIST', KEYS[8 + body])
    end
    answer[1] = full and answer[1] or i
  end
  if flush() then
    wake()
  end
  return answer
end

