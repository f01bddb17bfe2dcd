-- Lists a few of the URLs that wait, or that are being fetched.
--
-- Keys, of a partition: origins, found, revisits, heads, runnable, ready, held, parked, unrendered,
--   retry, later, leases, holders.
-- Arguments:
--   which    names a function of `peek`
--   most     how many
--   origins  if given, only these are looked at for URLs that are queued or parked
-- Result: rows of an origin, its domain, an entry, when that is due or 0, and the origin's error.
--no-writes
--include Keys, Origins, Store, Timed, call
local peek, rows = {}, {}

local function add(name, domain, entry, time)
  rows[#rows + 1] = {name, domain, entry, time or 0, Origins.get(name, domain).error or ''}
end

local function first(zset, most) return call('ZRANGE', zset, 0, (most or args.most) - 1) end

local function of_origins(names)
  for _, name in ipairs(names) do
    local origin = Origins.get(name)
    for _, queue in ipairs({Keys.found, Keys.revisits}) do
      for _, entry in ipairs(first(queue .. name, math.ceil(args.most / #names))) do
        add(name, origin.domain, entry, origin.hold)
      end
    end
    if #rows >= args.most then return end
  end
end

local function of_timed(zset)
  for member, due in Store.pairs(call('ZRANGE', zset, 0, args.most - 1, 'WITHSCORES')) do
    local url = Timed.unpack(member)
    add(url.origin, url.domain, url.entry, math.floor(due))
  end
end

function peek.retrying() of_timed(Keys.retry) end
function peek.scheduled() of_timed(Keys.later) end

function peek.fetching()
  for _, worker in ipairs(first(Keys.holders)) do
    for _, packed in ipairs(call('HVALS', Keys.leases .. worker)) do
      if #rows >= args.most then return end
      local name, domain, entry = unpack(cmsgpack.unpack(packed))
      add(name, domain, entry)
    end
  end
end

function peek.queued()
  if args.origins then return of_origins(args.origins) end
  local names = {}
  for _, sites in ipairs({Keys.runnable, Keys.ready}) do
    for _, site in ipairs(first(sites)) do names[#names + 1] = first(Keys.heads .. site, 1)[1] end
  end
  for _, origins in ipairs({Keys.held, Keys.unrendered, Keys.parked}) do
    for _, name in ipairs(first(origins)) do names[#names + 1] = name end
  end
  of_origins(names)
end

-- That set also has the origins that only wait for their robots.txt.
function peek.parked()
  local names = {}
  for _, name in ipairs(args.origins or call('ZREVRANGE', Keys.parked, 0, 10 * args.most)) do
    if Origins.get(name).parked then names[#names + 1] = name end
  end
  of_origins(names)
end

peek[args.which]()
return rows
