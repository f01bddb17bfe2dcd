-- Takes in rows of an exported crawl, as rows.py makes them.
--
-- Keys, of a partition: state, limits, counts, sites, origins, robots, hosts, domains, found,
--   revisits, heads, runnable, ready, held, parked, retry, later, denied, overflow, refetches,
--   seen, records, contents, failures, failed, skips, aside.
-- Arguments:
--   kind  names a function of `restore`
--   rows  each the arguments of one call to it
-- Result: false if Redis is too full.
--include Buckets, Failures, Keys, Memory, Origins, Partition, Queues, Robots, Sites, call, now
if Memory.used() > Memory.FULL then return false end
local state, restore = Partition.state, {queued = Queues.push, counts = Partition.count}

function restore.sequence(sequence) state.sequence = math.max(state.sequence, sequence) end
function restore.republished(time) state.republished = math.max(state.republished or 0, time) end
function restore.skips(offset, skip) call('SETRANGE', Keys.skips, offset, skip) end
function restore.retry(member, due) call('ZADD', Keys.retry, due, member) end
function restore.later(member, due) call('ZADD', Keys.later, due, member) end
function restore.denied(member, time) call('ZADD', Keys.denied, time, member) end
function restore.aside(name, member, score) call('ZADD', Keys.aside .. name, score, member) end
function restore.failures(key, packed) Failures.add(key, cmsgpack.unpack(packed)) end

function restore.sites(name, packed)
  local site = cmsgpack.unpack(packed)
  site.open, site.queued, site.revisits, site.trouble = 0, 0, nil, nil
  site.budgets, site.deferred = nil, nil
  Sites.loaded[name] = site
end

-- The rows of format 1 have no `tdmrep`.
function restore.origins(name, packed, robots, tdmrep)
  local origin = cmsgpack.unpack(packed)
  origin.open, origin.found, origin.revisits = 0, 0, 0
  origin.list, origin.site, origin.place, origin.counted = nil, nil, nil, nil
  origin.address, origin.home, origin.ticket, origin.wait = nil, nil, nil, nil
  origin.unrendered = nil
  Origins.loaded[name] = origin
  Robots.restore(name, robots, tdmrep or '')
end

function restore.overflow(domain, source, stamp)
  call('ZADD', Keys.refetches .. domain, stamp, source)
  call('ZADD', Keys.overflow, 'NX', now, domain)
end

for _, map in ipairs(Buckets.MAPS) do
  restore[map] = function(field, value) Buckets.set(map, field, value) end
end

-- A key of nine bytes before the start of a URL is a stem's, which is never packed.
function restore.contents(field, value)
  Buckets.set('contents', field, value)
  if #field == 9 and value:find('^https?://') then state.stems = true end
end

for _, row in ipairs(args.rows) do restore[args.kind](unpack(row)) end
return Queues.commit(true)
