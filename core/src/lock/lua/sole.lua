-- Who holds a mutex: its key is a string with the holder's record, and the lease as its TTL.

local holder = false

local function load()
  holder = redis.pcall('GET', lock)
  return not holder and 'free' or type(holder) == 'string' and 'taken' or 'other'
end

local function own()
  return holder and key_of(holder) == me and holder
end

local function has_room()
  return not holder
end

local function add(record, ttl)
  redis.call('SET', lock, record, 'PX', ttl)
  holder = record
end

local function extend(ttl)
  redis.call('PEXPIRE', lock, ttl)
end

local function remove()
  redis.call('DEL', lock)
  holder = false
end

local function free_in()
  local FOREIGN_POLL = 25
  return string.find(holder or '', '^%x+:%d+ redkit') and redis.call('PTTL', lock) or FOREIGN_POLL
end

