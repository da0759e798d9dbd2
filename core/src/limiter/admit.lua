-- GCRA, kept as a debt: what has been admitted and not yet paid off at the rate. A call is admitted when the
-- debt with its cost is within the burst. A repeat pays again, which errs on the safe side.
--
-- KEYS     the debt: when it was last worked out, in microseconds, and how much it was then
-- ARGV     four doubles: microseconds for each unit, burst, cost, microseconds that the caller will wait for its turn
-- Returns  the whole units left if it is admitted now, else {1 if its turn is booked, microseconds until then, those units}

local interval, burst, cost, patience = struct.unpack('>dddd', ARGV[1])
local _, now = server_time()

local stored, since, debt = redis.call('GET', KEYS[1]), now, 0
if stored then
  since, debt = struct.unpack('>dd', stored)
  -- A clock that has stepped back pays nothing off until it has caught up.
  debt, since = math.max(debt - math.max(now - since, 0) / interval, 0), math.max(since, now)
end

local delay = debt + cost > burst and math.ceil((debt + cost - burst) * interval) + since - now or 0
local admitted = delay <= patience
if admitted then
  debt = debt + cost
  redis.call('SET', KEYS[1], struct.pack('>dd', since, debt), 'PX', digits((since - now + debt * interval) / 1000 + 2))
end
return delay == 0 and burst - debt or {admitted and 1 or 0, delay, math.max(burst - debt, 0)}
