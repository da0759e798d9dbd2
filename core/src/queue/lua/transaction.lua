-- What a transaction's commit can do to one queue. It is the end of `open_queue(KEYS)`, which commit.rs
-- wraps around store.lua, finish.lua and accept.lua.
--
-- A batch is {max length or 0, 1 if bodies are staged, details (see accept.lua), envelopes, count of partitions}.
-- An ack is {the consumer's token, batch number, index in it, ending (see finish.lua), how many keys
-- that has}, and the key after the store's is `claims`.

local claims = KEYS[9]

local function fits(batch)
  local max_length, staged, details, envelopes = unpack(batch)
  local room, seen = room_for(staged == 1, max_length), {}
  for i = 1, room and #envelopes or 0 do
    local dedupe = (details[i * 4] or 0) > 0 and KEYS[9 + details[i * 4]]
    if not dedupe or not seen[dedupe] and redis.call('EXISTS', dedupe) == 0 then
      room, seen[dedupe or ''] = room - 1, true
      if room < 0 then
        return false
      end
    end
  end
  return true
end

local function is_held(ack)
  local token, batch, index = unpack(ack)
  local last, manifest = string.match(redis.call('HGET', claims, token) or '0 0 ', '^(%d+) %d+ (.*)')
  local unsettled = tonumber(last) == batch
  local listed = manifest ~= '' and cmsgpack.unpack(manifest) or {}
  for i = 1, #listed, 2 do
    if listed[i] == batch then
      unsettled = bit.band(string.byte(listed[i + 1], math.floor(index / 8) + 1), 2 ^ (index % 8)) > 0
    end
  end
  return unsettled and not is_among(committed_of(claims, token, batch), index)
end

-- The message stays in its batch until its consumer settles it, and is marked so that this does nothing.
local function ack_now(ack)
  local token, batch, index, ending, key_count = unpack(ack)
  finish(ending, key_count)
  redis.call('HSET', claims, committed_field(token, batch), committed_of(claims, token, batch) .. index .. ',')
  if flush() then
    wake()
  end
end

return {
  is_open = function(batch) return partition_count() == batch[5] end,
  fits = fits,
  accept = function(batch) accept(batch[4], 1, batch[2] == 1, batch[3]) end,
  is_held = is_held,
  ack = ack_now,
}
