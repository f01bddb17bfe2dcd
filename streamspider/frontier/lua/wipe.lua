-- Forgets one batch of the partition's URLs. Sites keep their windows, pauses and overrides.
-- Workers must not use the partition until it returns true.
--
-- Keys, of a partition: all of them.
-- Arguments:
--   everything  whether to drop the sites too, and the rules' limits
-- Result: true when nothing is left.
--include Buckets, Failures, Keys, Partition, Sites, Store, call
local BUCKETS, RECORDS = 1000, 300
local state = Partition.state
local function unfinished()
  Partition.save()
  return false
end

for _, map in ipairs(Buckets.MAPS) do
  local shape = state[map]
  if shape then
    shape.left = shape.left or shape.base + shape.split
    for _ = 1, math.min(shape.left, BUCKETS) do
      shape.left = shape.left - 1
      call('UNLINK', Keys[map] .. shape.left)
    end
    if shape.left == 0 then state[map] = nil end
    return unfinished()
  end
end

local failed = call('HRANDFIELD', Keys.failures, RECORDS)
for _, fingerprint in ipairs(failed) do Failures.forget(fingerprint) end
if #failed > 0 then return unfinished() end

local names = call('HRANDFIELD', Keys.origins, RECORDS)
for _, name in ipairs(names) do
  local origin = Store.get(Keys.origins, name)
  call('UNLINK', Keys.found .. name, Keys.revisits .. name, Keys.aside .. name)
  if origin.site then call('UNLINK', Keys.heads .. origin.site) end
  call('HDEL', Keys.origins, name)
end
if #names > 0 then return unfinished() end

local cursor, sites = unpack(call('HSCAN', Keys.sites, state.wiping or '0', 'COUNT', RECORDS))
for name, packed in Store.pairs(sites) do
  local site = cmsgpack.unpack(packed)
  call('UNLINK', Keys.hosts .. name, Keys.refetches .. name)
  local kept = {
    open = 0, queued = 0, ended = site.ended, granted = site.granted, window = site.window,
    hold = site.hold, paused = site.paused, overrides = site.overrides,
  }
  if kept.paused or kept.overrides then
    kept.trouble = Sites.trouble(kept)
    call('ZADD', Keys.domains, kept.trouble, name)
  else
    call('ZREM', Keys.domains, name)
  end
  Store.set(Keys.sites, name, kept)
end
state.wiping = cursor ~= '0' and cursor or nil
if state.wiping then return unfinished() end

for _, worker in ipairs(call('ZRANGE', Keys.holders, 0, -1)) do
  call('UNLINK', Keys.leases .. worker, Keys.permits .. worker)
end
call('UNLINK', Keys.runnable, Keys.ready, Keys.held, Keys.parked, Keys.retry, Keys.later)
call('UNLINK', Keys.denied, Keys.unrendered, Keys.holders, Keys.overflow, Keys.refetches)
call('UNLINK', Keys.robots, Keys.skips, Keys.marks, Keys.failed, Keys.counts)
call('UNLINK', Keys.addresses, Keys.tickets, Keys.lines, Keys.homes, Keys.deferred)
state.queued, state.sweep, state.stems, state.mark = 0, nil, nil, nil
state.reserved, state.republished = nil, nil
if state.run then state.run.spent = 0 end
Partition.note_change()
Partition.save()
if args.everything then call('UNLINK', Keys.sites, Keys.domains, Keys.limits, Keys.state) end
return true
