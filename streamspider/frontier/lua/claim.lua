-- Hands out URLs that may be fetched now, each with a lease and a permit. It also renews what the
-- worker holds, takes back what dead workers held, and promotes what has become due.
-- Arguments: worker, lease, version (of the worker's rules), most, first_token, obey_robots.
-- Result: claims, as `Claim` in entries.py; refetches, pages to fetch again for their links; leases,
-- how many the worker holds; more, if URLs were left for want of capacity; wait, until something
-- else is due; version. Nothing is handed out under other rules than the worker's.
--include leases
--include robots
--include timed
--include traps
local BATCH, ORIGINS_TRIED, REFETCH_PAUSE = 128, 8, 50
local claims, refetches, soonest = {}, {}, UNTIL_RELEASE

local function each_due(zset, action)
  local _, time = first_of(zset)
  if time and time <= now + 1 then
    local due = call('ZRANGEBYSCORE', prefix .. zset, '-inf', now, 'LIMIT', 0, BATCH)
    for _, member in ipairs(due) do action(member, zset) end
  end
end

local function promote_from(member, zset)
  call('ZREM', prefix .. zset, member)
  promote(member)
end

local function end_hold(name)
  origin_named(name)
  reconsider(name)
end

local function refetch(domain)
  local site = domain ~= '' and site_named(domain)
  local source, stamp = first_of('overflow:' .. domain)
  if not source or site and not (site.overflow and has_room(site)) then
    if site and not source then site.overflow = nil end
    call('ZREM', Keys.overflow, domain)
  elseif not site and memory_used() > Const.MEMORY_FULL - 0.05 then
    call('ZADD', Keys.overflow, now + 1000, domain)
  else
    refetches[#refetches + 1] = {domain, source, stamp}
    call('ZADD', Keys.overflow, now + REFETCH_PAUSE, domain)
  end
end

local function grant(name, entry, place, fingerprint, lineage)
  local origin, token, rule = origins[name], args.first_token + #claims, rule_of(entry)
  if kind_of(entry) ~= Kind.ROBOTS and needs_robots(origin) then
    entry = start_asking(name, rule, kind_of(entry) == Kind.PAGE)
    place, fingerprint, lineage = FIRST_PLACE, nil, 0
  else
    remove(name, origin.domain, entry)
    origin.revisit_next = origin.revisits > 0 and not has_flag(entry, Flag.REVISIT) or nil
  end
  take_permit(args.worker, token, name, rule)
  take_lease(args.worker, token, name, entry, place)
  local record = fingerprint and table_get('records', fingerprint) or ''
  claims[#claims + 1] = {
    token, name, origin.domain, entry, place, score_at(place), lineage, origin.robots or '', record,
  }
end

-- Takes one step for an origin. Returns a time if its head entry has to wait until then.
local function serve_origin(name, site)
  local origin = origin_named(name)
  local entry, place = head_of(name)
  if not entry or site_for(name, entry) ~= site then return reconsider(name) end
  local fingerprint, lineage = fingerprint_of(entry), 0
  if fingerprint then
    local reason, _, value = get_seen(fingerprint)
    if reason == Reason.DOUBTFUL then lineage = value end
  end
  if lineage > 0 and is_cut(origin, lineage) then
    remove(name, origin.domain, entry)
    set_seen(fingerprint, Reason.TRAP, entry, now)
    return tally(Reason.TRAP)
  end
  local time = admission(name, rule_of(entry))
  -- A request from outside the queue is waiting for this site's next permit.
  if kind_of(entry) ~= Kind.ROBOTS then
    time = max(time, site_named(origin.domain).reserved or 0)
  end
  if time > now then return time end
  grant(name, entry, place, fingerprint, lineage)
end

-- Several origins are tried, so that one under a strict pattern does not hold up the others.
local function serve_site(site)
  local earliest
  call('ZREM', Keys.runnable, site)
  for _, name in ipairs(call('ZRANGE', Keys.heads .. site, 0, ORIGINS_TRIED - 1)) do
    local time = serve_origin(name, site)
    if not time then
      sites_to_wake[site] = true
      return settle()
    end
    earliest = min(earliest or time, time)
  end
  if earliest then call('ZADD', Keys.ready, earliest, site) end
end

renew(args.worker, args.lease)
if state.version == args.version then
  local dead, expiry = first_of('holders')
  if dead and expiry < now then reap(dead, BATCH) end
  each_due('retry', promote_from)
  each_due('later', promote_from)
  each_due('held', end_hold)
  each_due('parked', end_hold)
  each_due('ready', function(site) sites_to_wake[site] = true end)
  if args.most > 0 then each_due('overflow', refetch) end
  settle()
  for _ = 1, args.most + 2 * BATCH do
    local site = first_of('runnable')
    if not site or #claims >= args.most then break end
    serve_site(site)
  end
end

local leases = renew(args.worker, args.lease)
for _, zset in ipairs({'holders', 'retry', 'later', 'held', 'parked', 'ready', 'overflow'}) do
  local _, time = first_of(zset)
  if time and (zset ~= 'overflow' or args.most > 0) then soonest = min(soonest, math.ceil(time)) end
end
local more = call('EXISTS', Keys.runnable) == 1
return commit({
  claims = claims, refetches = refetches, leases = leases, more = more,
  wait = max(soonest - now, 0), version = state.version,
}, more and args.announce)
