-- Most mutexes are free. Defining the functions for any other case would take as long as this does.
do
  local now, micros = server_time()
  if now <= tonumber(ARGV[3]) and redis.call('EXISTS', lock, line, KEYS[FIRST_TOMBSTONE]) == 0 then
    local fence = take_fences(micros, 1)
    redis.call('SET', lock, ARGV[5] .. ' redkit+' .. fence_digits(fence) .. ARGV[1], 'PX', ARGV[4])
    return fence
  end
end

