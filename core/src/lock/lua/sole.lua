-- Who holds a mutex: its key is a string with the holder's record, and the lease as its TTL.
--
-- This file and shared.lua define the same functions, on which the scripts that follow them are built. A party is
-- known by its key, `<session>:<number>`. Both need `lock`, and `permits`, which is '' for a mutex.
--
--   load(keys)                     reads what these parties hold; false if the lock's key is of another kind
--   record_of(key)                 false unless that party holds the lock
--   has_room(weight)
--   add(key, record, ttl, weight)  adds a holder, or starts its hold afresh
--   extend(key, ttl), remove(key)
--   save()                         writes the changes that have only been noted
--   free_in()                      ms until there may be room with no wake-up to say so

local holder

local function load()
  holder = redis.pcall('GET', lock)
  return type(holder) ~= 'table'
end

local function record_of(key)
  return holder and string.match(holder, '^%S*') == key and holder
end

local function has_room()
  return not holder
end

local function add(_, record, ttl)
  redis.call('SET', lock, record, 'PX', ttl)
  holder = record
end

local function extend(_, ttl)
  redis.call('PEXPIRE', lock, ttl)
end

local function remove()
  redis.call('DEL', lock)
  holder = false
end

local function save() end

local function free_in()
  local FOREIGN_POLL = 25
  return string.find(holder or '', '^%x+:%d+ redkit') and redis.call('PTTL', lock) or FOREIGN_POLL
end

