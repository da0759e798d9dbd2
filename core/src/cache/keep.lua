-- Extends or ends a claim that is still the caller's. Safe to repeat.
--
-- KEYS  the claim
-- ARGV  the caller's token, how long the claim is to last in ms or 0

if string.match(redis.call('GET', KEYS[1]) or '', '^%S*') == ARGV[1] then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
