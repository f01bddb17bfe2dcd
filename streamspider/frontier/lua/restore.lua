-- Takes in rows of an exported crawl, as rows.py makes them.
-- Arguments: kind, rows.
-- Result: false if Redis is too full.
--include queues
--include tables
if memory_used() > Const.MEMORY_FULL then return cmsgpack.pack(false) end
local restore = {queued = push}

function restore.sequence(sequence) state.sequence = max(state.sequence, sequence) end
function restore.counts(name, amount) tally(name, amount) end
function restore.skips(offset, note) call('SETRANGE', Keys.skips, offset, note) end

function restore.sites(name, record)
  local site = cmsgpack.unpack(record)
  site.open, site.queued, site.trouble = 0, 0, nil
  sites[name] = site
end

function restore.origins(name, record, robots)
  local origin = cmsgpack.unpack(record)
  origin.open, origin.found, origin.revisits = 0, 0, 0
  origin.list, origin.site, origin.place = nil, nil, nil
  origins[name] = origin
  if robots ~= '' then call('HSET', Keys.robots, name, robots) end
end

function restore.overflow(domain, source, stamp)
  call('ZADD', Keys.refetches .. domain, stamp, source)
  call('ZADD', Keys.overflow, 'NX', now, domain)
end

function restore.failures(fingerprint, failure)
  call('HSET', Keys.failures, fingerprint, failure)
  call('ZADD', Keys.failed, cmsgpack.unpack(failure)[7], fingerprint)
end

for _, name in ipairs({'retry', 'later'}) do
  restore[name] = function(member, due) call('ZADD', prefix .. name, due, member) end
end
for _, name in ipairs({'seen', 'records', 'contents'}) do
  restore[name] = function(field, value) table_set(name, field, value) end
end

for _, row in ipairs(args.rows) do restore[args.kind](unpack(row)) end
return commit(true)
