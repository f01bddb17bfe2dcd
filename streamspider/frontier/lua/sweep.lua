-- Reclaims a little of what is no longer needed: expired URLs in the seen set, and idle origins and
-- sites. Workers share the work, as each call goes on from the last.
--
-- Keys, of a partition: state, limits, sites, origins, robots, hosts, domains, heads, aside, seen,
--   records.
-- Arguments:
--   idle   how long a thing must have gone unused
--   kept   a seen URL stays at least this long, though it has expired
--   pause  nothing is done if the last call was more recent
-- Result: how many things it reclaimed.
--include Backoff, Buckets, Const, Entry, Keys, Partition, Queues, Reason, Robots, Seen
--include SeenFormat, Store, call, now
local BUCKETS, RECORDS = 20, 100
local state, reclaimed = Partition.state, 0
local sweep = state.sweep or {time = 0, bucket = 0, origins = '0', sites = '0'}
if state.version == 0 or now - sweep.time < args.pause then return 0 end
state.sweep, sweep.time = sweep, now

local shape = Buckets.shape('seen')
for _ = 1, math.min(BUCKETS, shape.base + shape.split) do
  sweep.bucket = (sweep.bucket + 1) % (shape.base + shape.split)
  for fingerprint, value in Store.pairs(call('HGETALL', Keys.seen .. sweep.bucket)) do
    local reason, entry_start, time = SeenFormat.unpack(value)
    local expire = Partition.limits(Entry.rule(entry_start)).expire
    if reason >= Reason.FETCHED and expire >= 0 and time + math.max(expire, args.kept) < now then
      Seen.forget(fingerprint, value)
      reclaimed = reclaimed + 1
    end
  end
end

local function scan(hash, is_idle, clean_up)
  local cursor, found = unpack(call('HSCAN', Keys[hash], sweep[hash], 'COUNT', RECORDS))
  sweep[hash] = cursor
  for name, packed in Store.pairs(found) do
    local record = cmsgpack.unpack(packed)
    if record.open == 0 and (record.hold or 0) < now and is_idle(name, record) then
      call('HDEL', Keys[hash], name)
      clean_up(name, record)
      reclaimed = reclaimed + 1
    end
  end
end

scan('sites', function(name, site)
  local idle = math.max(args.idle, site.window and state.longest or 0)
  return site.queued == 0 and not (site.paused or site.overrides or site.overflow or site.deferred)
    and site.ended + idle < now and call('EXISTS', Keys.heads .. name) == 0
end, function(name)
  call('ZREM', Keys.domains, name)
  call('UNLINK', Keys.hosts .. name)
end)

scan('origins', function(_, origin)
  -- Its witnesses are needed when its pages are next fetched.
  local idle = args.idle + (origin.several and math.max(Partition.limits(0).expire, 0) or 0)
  return origin.found + origin.revisits == 0 and (origin.asking or 0) < now
    and origin.robots_until - Const.DAY + idle < now
end, function(name, origin)
  Robots.forget(name)
  call('UNLINK', Keys.aside .. name)
  Backoff.set_failing(origin, false)
end)
return Queues.commit(reclaimed)
