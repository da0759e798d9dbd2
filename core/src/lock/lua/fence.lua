local spelt, spelling

-- Several times faster than `digits`, for a number this large. `%d` may take only 32 bits.
local function fence_digits(fence)
  if fence ~= spelt then
    local low = fence % 1e8
    spelt, spelling = fence, string.format('%d%08d', (fence - low) / 1e8, low)
  end
  return spelling
end

-- What follows the key in the record of a caller that is granted this fence.
local function mark_of(fence)
  return ' redkit+' .. fence_digits(fence) .. ARGV[1]
end

-- Takes `count` fences in a row, and returns the first.
local function take_fences(last_fence, count)
  local CLOCK_BOUND, _, micros = '5000', server_time()
  local last = tonumber(redis.call('SET', last_fence, fence_digits(micros + count - 1), 'PX', CLOCK_BOUND, 'GET'))
  if not last or last < micros then
    return micros
  end
  redis.call('SET', last_fence, fence_digits(last + count), 'PX', digits((last - micros) / 1000 + CLOCK_BOUND))
  return last + 1
end

