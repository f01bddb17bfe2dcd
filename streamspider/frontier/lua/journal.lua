-- Adds rows to the journal's lists, and drops their oldest.
--
-- Keys, of a catalog: crawl, recent, lists, previews.
-- Arguments:
--   epoch         of the crawl that the rows are about. Without it, the journal is emptied.
--   lists         each a name, how many rows it keeps, whether it is a domain's, and its new rows,
--                 each after its time
--   previews      each a row of the list `pages`, and what is kept of its message
--   most_domains  how many of them have a list
-- Result: true.
--include Keys, Memory, call, clock
local LASTING = 2 ^ 52
-- The journal gives its room up long before URLs would be refused for want of it.
local ROOMY = 0.5

local function drop(name)
  call('UNLINK', Keys.recent .. name)
  call('ZREM', Keys.lists, name)
end

if args.epoch then
  local epoch, resetting = unpack(call('HMGET', Keys.crawl, 'epoch', 'resetting'))
  if resetting or tonumber(epoch) ~= args.epoch then return true end
end
if not args.epoch or Memory.used() > ROOMY then
  for _, name in ipairs(call('ZRANGE', Keys.lists, 0, -1)) do drop(name) end
  call('UNLINK', Keys.previews)
  return true
end

for _, preview in ipairs(args.previews) do call('HSET', Keys.previews, unpack(preview)) end
for _, list in ipairs(args.lists) do
  local name, most, is_of_domain, rows = unpack(list)
  local key = Keys.recent .. name
  call('ZADD', key, unpack(rows))
  for _, row in ipairs(name == 'pages' and call('ZRANGE', key, 0, -most - 1) or {}) do
    call('HDEL', Keys.previews, row)
  end
  call('ZREMRANGEBYRANK', key, 0, -most - 1)
  call('ZADD', Keys.lists, is_of_domain and clock or LASTING, name)
end
local spare = call('ZCOUNT', Keys.lists, 0, LASTING - 1) - args.most_domains
for _, name in ipairs(spare > 0 and call('ZRANGE', Keys.lists, 0, spare - 1) or {}) do drop(name) end
return true
