-- How full Redis is, as a share of its maxmemory. Above FULL, no new URL is taken.
local Memory = {FULL = 0.9}
local share

-- 0 if there is no limit, or access rules forbid asking.
function Memory.used()
  if not share then
    local info = redis.pcall('INFO', 'memory')
    local limit = type(info) == 'string' and tonumber(info:match('\nmaxmemory:(%d+)')) or 0
    share = limit > 0 and info:match('used_memory:(%d+)') / limit or 0
  end
  return share
end
