-- Whether the holder with this key has the lock. It is part of a transaction's commit.

local function holds_lock(lock, key, shared)
  if shared == 0 then
    local holder = redis.pcall('GET', lock)
    return type(holder) == 'string' and string.match(holder, '^%S*') == key
  end
  local hold = redis.pcall('HGET', lock, key)
  return type(hold) == 'string' and struct.unpack('>d', hold) >= server_time()
end

