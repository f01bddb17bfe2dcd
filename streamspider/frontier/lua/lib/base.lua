-- What every script starts with. KEYS[1] is the prefix of all its keys, with their hash tag;
-- ARGV[1] is its arguments as one MessagePack map. All times are milliseconds on Redis's clock.
--include keys
local call, floor, min, max = redis.call, math.floor, math.min, math.max
local prefix = KEYS[1]
local args = cmsgpack.unpack(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + floor(clock[2] / 1000)
local HOUR, DAY = 3600000, 86400000

local function read_packed(hash, field)
  local packed = call('HGET', prefix .. hash, field)
  return packed and cmsgpack.unpack(packed), packed
end

local function first_of(zset)
  local first = call('ZRANGE', prefix .. zset, 0, 0, 'WITHSCORES')
  return first[1], tonumber(first[2])
end
