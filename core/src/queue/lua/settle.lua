-- Applies what became of a consumer's messages. Shared by exchange.lua and recover.lua.
--
-- KEYS  (see store.lua), leases, claims, dead, the script's own, then those of single messages
-- ARGV  the consumer's token, the changes (see changes.rs) or '', then the script's own

local leases, claims, dead = unpack(KEYS, 8, 10)
local token = ARGV[1]

local function settle()
  if ARGV[2] == '' then
    return false
  end
  local emptied, returned, suspected, retried, died, endings, key_count = unpack((cmsgpack.unpack(ARGV[2])))
  -- Messages are put in their new places before their batches are deleted, so a refusal loses none.
  for i = #returned, 1, -1 do
    enqueue(returned[i], true)
  end
  call_sliced('RPUSH', suspects, suspected)
  for i = 1, #retried, 2 do
    schedule(retried[i], due_after(retried[i + 1]))
  end
  for i = 1, #died, 2 do
    redis.call('XADD', dead, '*', 'envelope', died[i], 'error', died[i + 1])
  end
  for _, ending in ipairs(endings) do
    finish(ending, key_count)
  end
  local wrote = flush()
  call_sliced('HDEL', claims, emptied)
  return wrote or #suspected > 0
end

local function forget_consumer()
  redis.call('HDEL', claims, token)
  redis.call('ZREM', leases, token)
end

