-- Deletes an entry and its claim, so that a load under way cannot store its value. Safe to repeat.
--
-- KEYS  the entry, its claim

if redis.call('DEL', unpack(KEYS)) == 0 then
  -- Replicas may yet lack an earlier deletion, and WAIT covers it only if this socket has written since.
  redis.call('SET', KEYS[2], '')
  redis.call('DEL', KEYS[2])
end
return 1
