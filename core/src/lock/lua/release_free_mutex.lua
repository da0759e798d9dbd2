-- Most mutexes have nobody waiting. Defining the functions for any other case would take as long as this does.
if not KEYS[FIRST_TOMBSTONE] and redis.call('EXISTS', line) == 0 then
  local holder = redis.pcall('GET', lock)
  return type(holder) == 'string' and string.match(holder, '^%S*') == ARGV[4] and redis.call('DEL', lock) or 0
end

