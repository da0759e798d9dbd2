-- What acquire.lua and release.lua start with. They serve one party, or several of a client's that ask alike.
--
-- KEYS  the lock, then:
--       line       sorted set: waiters' ids by order of arrival
--       waiters    hash: id -> "<time of last heartbeat> <its number> <lease> <weight> <permits>"
--       fence      string: the last fence, kept until the clock is safely past it
--       and each party's tombstone, which is there if it has been withdrawn
-- ARGV  what follows ' redkit' in the parties' ids; "<permits> <weight> <wake-up channel prefix>"; the script's own

local lock, line, waiters, last_fence = unpack(KEYS, 1, 4)
local FIRST_TOMBSTONE = 5

