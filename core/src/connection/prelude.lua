-- Shared by every script.

local micros

-- The server's time when the script first asked, in milliseconds and in microseconds.
local function server_time()
  if not micros then
    local time = redis.call('TIME')
    micros = time[1] * 1000000 + time[2]
  end
  return math.floor(micros / 1000), micros
end

-- Lua itself keeps only 14 digits of a number, and some servers write exponents.
local function digits(number)
  return string.format('%.0f', number)
end

-- The reply to a request that is past its deadline. Nothing may have been written.
local function too_late()
  return redis.error_reply('LATE the request reached the server after its deadline')
end

