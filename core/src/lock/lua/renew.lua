-- Extends the lease of a lock that is still the caller's. It never retakes one.
--
-- ARGV     (see record.lua), lease in ms
-- Returns  1 if it is extended, -1 if it has been revoked, else 0.

local record = load() == 'taken' and own()
if not record then
  return 0
elseif string.find(record, '^%S+ redkit!') then
  return -1
end
extend(ARGV[3])
return 1
