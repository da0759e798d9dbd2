-- Extends the lease of a lock that is still the caller's. It never retakes one.
--
-- KEYS     lock
-- ARGV     id, lease in ms
-- Returns  1 if the caller holds the lock, else 0.

if redis.pcall('GET', KEYS[1]) ~= ARGV[1] then
  return 0
end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
