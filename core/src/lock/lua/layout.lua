-- A semaphore or a read-write lock is a hash, which lives as long as the longest lease.
--
--   '#'              TOTALS: the number of permits, how many are in use, and bounds on when the first and last leases end
--   a holder's key   HOLD: when its lease ends and its weight; and then its record

local TOTALS, HOLD = '>dddd', '>dd'

