-- Deletes an entry and its claim, so that a load under way cannot store its value. Safe to repeat.
--
-- KEYS  the entry, its claim

return redis.call('DEL', unpack(KEYS))
