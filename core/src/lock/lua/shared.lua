-- Who holds a semaphore or a read-write lock. Follows layout.lua; sole.lua describes the functions.

local now, capacity = server_time(), tonumber(permits)
local used, first_end, last_end, saved_end = 0, math.huge, 0, 0
local holds, added, removed = {}, {}, {}

-- A delete comes first where there is one, so that a server that is out of memory runs the rest.
local function save()
  if used == 0 and removed[1] then
    redis.call('DEL', lock)
    first_end, last_end, saved_end = math.huge, 0, 0
  elseif added[1] or removed[1] then
    if removed[1] then
      redis.call('HDEL', lock, unpack(removed))
    end
    redis.call('HSET', lock, '#', struct.pack(TOTALS, capacity, used, first_end, last_end), unpack(added))
    if last_end > saved_end then
      redis.call('PEXPIRE', lock, digits(last_end - now))
      saved_end = last_end
    end
  end
  added, removed = {}, {}
end

local function weight_of(key)
  return holds[key] and select(2, struct.unpack(HOLD, holds[key])) or 0
end

local function remove(key)
  used, removed[#removed + 1], holds[key] = used - weight_of(key), key, false
end

-- It reads every holder, but runs only about once a lease.
local function drop_lapsed()
  local fields = redis.call('HGETALL', lock)
  first_end, removed = math.huge, {''}
  for i = 1, #fields, 2 do
    local key, ends = fields[i], struct.unpack(HOLD, fields[i + 1])
    if key ~= '#' and ends < now then
      holds[key] = fields[i + 1]
      remove(key)
      -- `unpack` cannot take more than a few thousand values.
      if #removed > 1000 then
        redis.call('HDEL', lock, unpack(removed))
        removed = {''}
      end
    elseif key ~= '#' then
      first_end = math.min(first_end, ends)
    end
  end
  save()
end

local function load(keys)
  local found = redis.pcall('HMGET', lock, '#', unpack(keys))
  if not found[1] or #found[1] ~= 32 then
    return redis.call('EXISTS', lock) == 0
  end
  for i, key in ipairs(keys) do
    holds[key] = found[i + 1]
  end
  capacity, used, first_end, last_end = struct.unpack(TOTALS, found[1])
  saved_end = last_end
  if first_end < now then
    drop_lapsed()
  end
  local agreed = used == 0 or capacity == tonumber(permits)
  capacity = tonumber(permits)
  return agreed
end

local function record_of(key)
  return holds[key] and string.sub(holds[key], 17)
end

local function has_room(weight)
  return used + weight <= capacity
end

local function add(key, record, ttl, weight)
  local ends, count = now + ttl, #added
  used = holds[key] and used or used + weight
  first_end, last_end = math.min(first_end, ends), math.max(last_end, ends)
  holds[key] = struct.pack(HOLD, ends, weight) .. record
  added[count + 1], added[count + 2] = key, holds[key]
end

local function extend(key, ttl)
  removed = {''}
  add(key, record_of(key), ttl, weight_of(key))
end

local function free_in()
  return math.min(first_end - now, 1000)
end

