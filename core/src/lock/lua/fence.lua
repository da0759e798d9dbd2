-- Several times faster than `digits`, for a number this large. `%d` may take only 32 bits.
local function fence_digits(fence)
  local low = fence % 1e8
  return string.format('%d%08d', (fence - low) / 1e8, low)
end

-- Takes `count` fences in a row, and returns the first.
local function take_fences(micros, count)
  local CLOCK_BOUND = '5000'
  local last = tonumber(redis.call('SET', last_fence, fence_digits(micros + count - 1), 'PX', CLOCK_BOUND, 'GET'))
  if not last or last < micros then
    return micros
  end
  redis.call('SET', last_fence, fence_digits(last + count), 'PX', digits((last - micros) / 1000 + CLOCK_BOUND))
  return last + 1
end

