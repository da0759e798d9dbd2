-- What a message gives up when it leaves the queue. Follows store.lua.

-- Unlinks a message from its group. If it was the first, the next one's turn has come.
local function leave_group(id, group)
  local before, after, last = unpack(redis.call('HMGET', groups, '<' .. id, '>' .. id, '$' .. group))
  before = before and string.sub(before, 1, 16)
  if not after then
    if before then
      redis.call('HSET', groups, '$' .. group, before)
      redis.call('HDEL', groups, '<' .. id, '>' .. before)
    elseif last == id then
      redis.call('HDEL', groups, '$' .. group)
    end
    return
  end
  local due = string.sub(redis.call('HGET', groups, '<' .. after), 17)
  if before then
    redis.call('HSET', groups, '>' .. before, after, '<' .. after, before .. due)
    redis.call('HDEL', groups, '<' .. id, '>' .. id)
  else
    redis.call('HDEL', groups, '>' .. id, '<' .. after)
    local envelope = redis.call('HGET', parked, after)
    redis.call('HDEL', parked, after)
    schedule(envelope, tonumber(due))
  end
end

-- `ending` is {id, group or '', dedupe key or 0, when its window ends, bodies key or 0, its field there}.
-- Keys are given by their place among the last `key_count` of KEYS.
local function finish(ending, key_count)
  local id, group, dedupe, window_end, bodies, field = unpack(ending)
  if group ~= '' then
    leave_group(id, group)
  end
  if bodies > 0 then
    redis.call('HDEL', KEYS[#KEYS - key_count + bodies], field)
  end
  if dedupe > 0 then
    redis.call('PEXPIREAT', KEYS[#KEYS - key_count + dedupe], digits(window_end))
  end
end

-- The messages of a batch that transactions have acked, as ",3,7,", in a field beside the batch's own.
local function committed_field(token, batch)
  return token .. ':' .. digits(batch) .. ':committed'
end

local function committed_of(claims, token, batch)
  return redis.call('HGET', claims, committed_field(token, batch)) or ','
end

local function is_among(committed, index)
  return committed ~= ',' and string.find(committed, ',' .. index .. ',', 1, true)
end

-- Fails if another kind of key has the queue's name. Then it makes a first write that deletes nothing,
-- because only a script's first write is refused when the server is out of memory.
local function begin_draining()
  redis.call('LLEN', ready)
  redis.call('HDEL', parked, '')
end

