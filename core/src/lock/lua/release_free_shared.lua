-- The only holder, with nobody waiting, needs none of the functions that follow.
if ARGV[3] == '0' and #ARGV == 4 and redis.call('EXISTS', line) == 0 then
  local found = redis.pcall('HMGET', lock, '#', ARGV[4])
  if found[1] and found[2] then
    local ends, weight = struct.unpack(HOLD, found[2])
    if select(2, struct.unpack(TOTALS, found[1])) == weight and ends >= server_time() then
      return {redis.call('DEL', lock)}
    end
  end
end

