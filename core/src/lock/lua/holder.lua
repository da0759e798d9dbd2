-- What renew.lua starts with.
--
-- KEYS  the lock
-- ARGV  its number of permits or '' for a mutex, the holder's key, lease in ms

local lock, permits = KEYS[1], ARGV[1]

