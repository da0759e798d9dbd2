-- Takes `count` fences in a row, and returns the first.
local function take_fences(micros, count)
  local CLOCK_BOUND = '5000'
  local last = tonumber(redis.call('SET', last_fence, digits(micros + count - 1), 'PX', CLOCK_BOUND, 'GET'))
  if not last or last < micros then
    return micros
  end
  redis.call('SET', last_fence, digits(last + count), 'PX', digits((last - micros) / 1000 + CLOCK_BOUND))
  return last + 1
end

