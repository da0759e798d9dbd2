-- Applies what became of a consumer's messages. Shared by exchange.lua and recover.lua.
--
-- KEYS  (see store.lua), leases, claims, dead, the script's own, then those of single messages
-- ARGV  the consumer's token, the changes (see changes.rs) or '', then the script's own

local leases, claims, dead = unpack(KEYS, 9, 11)
local token = ARGV[1]

local function settle()
  if ARGV[2] == '' then
    return false
  end
  local emptied, returned, suspected, retried, died, endings, bodies, key_count =
    unpack((cmsgpack.unpack(ARGV[2])))
  local committed = {}

  -- Each entry is its batch, its index there, and `width` values. One that a transaction has acked is skipped.
  local function each(list, width, apply, backwards)
    local stride = width + 2
    for n = 0, #list / stride - 1 do
      local at = backwards and #list - (n + 1) * stride or n * stride
      local batch = list[at + 1]
      committed[batch] = committed[batch] or committed_of(claims, token, batch)
      if not is_among(committed[batch], list[at + 2]) then
        apply(list[at + 3], list[at + 4])
      end
    end
  end

  -- Messages are put in their new places before their batches are deleted, so a refusal loses none.
  each(returned, 1, function(element) enqueue(element, true) end, true)
  each(suspected, 1, function(element) redis.call('RPUSH', suspects, element) end)
  each(retried, 2, function(envelope, delay) schedule(envelope, due_after(delay)) end)
  each(died, 2, function(element, why) redis.call('XADD', dead, '*', 'envelope', element, 'error', why) end)
  each(endings, 1, function(ending) finish(ending, key_count) end)
  for _, fields in ipairs(bodies) do
    call_sliced('HDEL', KEYS[#KEYS - key_count + fields[1]], fields, 2)
  end
  local wrote = flush()
  for _, batch in ipairs(emptied) do
    redis.call('HDEL', claims, token .. ':' .. digits(batch), committed_field(token, batch))
  end
  return wrote or #suspected > 0
end

local function forget_consumer()
  redis.call('HDEL', claims, token)
  redis.call('ZREM', leases, token)
end

