-- Who holds a semaphore or a read-write lock: its key is a hash, which lives as long as the longest lease.
--
--   '#'              the number of permits, how many are in use, and bounds on when the first and last leases end
--   a holder's key   when its lease ends, its weight, and then its record

local TOTALS, HOLD = '>dddd', '>dd'
local now, capacity = server_time(), tonumber(permits)
local used, first_end, last_end, mine = 0, math.huge, 0, false

-- Fields are in pairs.
local function save(...)
  redis.call('HSET', lock, '#', struct.pack(TOTALS, capacity, used, first_end, last_end), ...)
end

local function forget(field, weight)
  used = used - weight
  if used > 0 then
    redis.call('HDEL', lock, field)
  else
    redis.call('DEL', lock)
    first_end, last_end = math.huge, 0
  end
end

-- It reads every holder, but runs only about once a lease.
local function drop_lapsed()
  -- A delete comes first, so that a server that is out of memory runs the rest.
  redis.call('HDEL', lock, '')
  local fields = redis.call('HGETALL', lock)
  first_end = math.huge
  for i = 1, #fields, 2 do
    if fields[i] ~= '#' then
      local ends, weight = struct.unpack(HOLD, fields[i + 1])
      if ends < now then
        forget(fields[i], weight)
        mine = fields[i] ~= me and mine
      else
        first_end = math.min(first_end, ends)
      end
    end
  end
  if used > 0 then
    save()
  end
end

local function load()
  local found = redis.pcall('HMGET', lock, '#', me)
  if not found[1] or #found[1] ~= 32 then
    return redis.call('EXISTS', lock) == 0 and 'free' or 'other'
  end
  mine, capacity, used, first_end, last_end = found[2], struct.unpack(TOTALS, found[1])
  if first_end < now then
    drop_lapsed()
  end
  local agreed = used == 0 or capacity == tonumber(permits)
  capacity = tonumber(permits)
  return agreed and 'taken' or 'other'
end

local function own()
  return mine and string.sub(mine, 17)
end

local function has_room(weight)
  return used + weight <= capacity
end

local function add(record, ttl, weight)
  local field, ends, outlasts = key_of(record), now + ttl, now + ttl > last_end
  used = used + (field == me and mine and 0 or weight)
  first_end, last_end = math.min(first_end, ends), math.max(last_end, ends)
  save(field, struct.pack(HOLD, ends, weight) .. record)
  if outlasts then
    redis.call('PEXPIRE', lock, ttl)
  end
end

local function own_weight()
  return (select(2, struct.unpack(HOLD, mine)))
end

local function extend(ttl)
  redis.call('HDEL', lock, '')
  add(own(), ttl, own_weight())
end

local function remove()
  forget(me, own_weight())
  if used > 0 then
    save()
  end
end

local function free_in()
  return math.min(first_end - now, 1000)
end

