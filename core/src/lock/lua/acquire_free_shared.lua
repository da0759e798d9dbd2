-- One party and no holders, which needs none of the functions that follow.
if #KEYS == FIRST_TOMBSTONE then
  local now = server_time()
  if now <= tonumber(ARGV[3]) and redis.call('EXISTS', lock, line, KEYS[FIRST_TOMBSTONE]) == 0 then
    local key, ends, fence = ARGV[5], now + ARGV[4], take_fences(last_fence, 1)
    redis.call('HSET', lock, '#', struct.pack(TOTALS, tonumber(permits), weight, ends, ends),
      key, struct.pack(HOLD, ends, weight) .. key .. mark_of(fence))
    redis.call('PEXPIRE', lock, ARGV[4])
    return {fence}
  end
end

