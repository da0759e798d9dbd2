-- What every script of a lock starts with. Then comes sole.lua or shared.lua, which define for their kind:
--
--   load()                    reads the key: 'free' if there is none, 'other' if it is of another kind, else 'taken'
--   own()                     the caller's record, if it holds the lock
--   has_room(weight)
--   add(record, ttl, weight)  adds a holder, or starts the caller's hold afresh
--   extend(ttl), remove()     for the caller's hold
--   free_in()                 ms until there may be room with no wake-up to say so
--
-- KEYS  the lock, then the script's own
-- ARGV  the caller's id, the number of permits or '' for a mutex, then the script's own

local lock, id, permits = KEYS[1], ARGV[1], ARGV[2]

local function key_of(id_or_record)
  return string.match(id_or_record, '^%S*')
end

local me = key_of(id)

-- A holder's record is its id with the fence worked in. An id that names no host is its own record.
local function record_of(holder, fence)
  return (string.gsub(holder, '^(%S+ redkit)@', '%1+' .. fence .. '@', 1))
end

