-- Where waiting messages go, shared by every script that moves one. docs/format.md describes the keys.
--
-- KEYS  ready, urgent, suspects, delayed, parked, groups, marker, partitions, then the script's own

local ready, urgent, suspects, delayed, parked, groups, marker, partitions = unpack(KEYS, 1, 8)
local now = server_time()

-- `unpack` cannot take more than a few thousand values.
local function call_sliced(command, key, values, first, last)
  local reply
  last = last or #values
  for from = first or 1, last, 1000 do
    reply = redis.call(command, key, unpack(values, from, math.min(from + 999, last)))
  end
  return reply
end

local function id_of(envelope)
  return string.sub(envelope, 7, 22)
end

local function count_waiting()
  return redis.call('LLEN', ready) + redis.call('ZCARD', urgent) + redis.call('LLEN', suspects)
    + redis.call('HLEN', parked)
end

-- The count under which this partition is open. A plain queue stores none.
local function partition_count()
  return tonumber(string.match(redis.call('GET', partitions) or '1', '^%d+'))
end

-- Wakes one idle consumer, which wakes the next if work remains.
local function wake()
  if redis.call('ZADD', marker, '0', '') == 1 then
    redis.call('PEXPIRE', marker, '2000')
  end
end

-- Writes gather here, and `flush` makes each kind with one command.
local to_head, to_tail, to_urgent, to_delayed, to_parked, band_ends = {}, {}, {}, {}, {}, {}

local function add_pair(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

-- Each priority has a band of scores, and a message goes just past one end of its band.
local function next_score(priority, at_head)
  local step = at_head and -1 or 1
  local score = band_ends[priority * step]
  if not score then
    local middle = -priority * 1e14
    local low, high = digits(middle - 4e13), digits(middle + 4e13)
    local edge = at_head and redis.call('ZRANGEBYSCORE', urgent, low, high, 'WITHSCORES', 'LIMIT', '0', '1')
      or redis.call('ZREVRANGEBYSCORE', urgent, high, low, 'WITHSCORES', 'LIMIT', '0', '1')
    score = tonumber(edge[2]) or middle
  end
  band_ends[priority * step] = score + step
  return digits(score + step)
end

local function enqueue(element, at_head)
  local a, b, c, version, _, priority = string.byte(element, 1, 6)
  if a == 193 and b == 82 and c == 75 and version == 1 and priority and priority > 0 and priority <= 9 then
    add_pair(to_urgent, next_score(priority, at_head), element)
  else
    local list = at_head and to_head or to_tail
    list[#list + 1] = element
  end
end

local function schedule(envelope, due)
  if due <= now then
    return enqueue(envelope)
  end
  local id = id_of(envelope)
  add_pair(to_parked, id, envelope)
  add_pair(to_delayed, digits(due), id)
end

-- `now` is rounded down, so a delay is rounded up.
local function due_after(delay)
  return delay > 0 and now + delay + 1 or 0
end

-- Takes in a new message. A group is a linked list, of which only the first message is ever delivered.
local function admit(envelope, due, group)
  if group ~= '' then
    local id, last = id_of(envelope), redis.call('HGET', groups, '$' .. group)
    if last then
      redis.call('HSET', groups, '$' .. group, id, '>' .. last, id, '<' .. id, last .. digits(due))
      return add_pair(to_parked, id, envelope)
    end
    redis.call('HSET', groups, '$' .. group, id)
  end
  schedule(envelope, due)
end

local function flush()
  call_sliced('LPUSH', ready, to_head)
  call_sliced('RPUSH', ready, to_tail)
  call_sliced('ZADD', urgent, to_urgent)
  call_sliced('HSET', parked, to_parked)
  call_sliced('ZADD', delayed, to_delayed)
  local wrote = #to_head + #to_tail + #to_urgent + #to_delayed > 0
  to_head, to_tail, to_urgent, to_delayed, to_parked, band_ends = {}, {}, {}, {}, {}, {}
  return wrote
end

