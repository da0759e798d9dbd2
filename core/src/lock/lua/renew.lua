-- Extends the lease of a lock that is still the caller's. It never retakes one.
--
-- Returns  1 if it is extended, -1 if it has been revoked, else 0.

local record = load({ARGV[2]}) and record_of(ARGV[2])
if not record then
  return 0
elseif string.find(record, '^%S+ redkit!') then
  return -1
end
extend(ARGV[2], ARGV[3])
save()
return 1
