-- Hands out URLs that may be fetched now, each with a lease and a permit. It also renews what the
-- worker holds, takes back what dead workers held, and promotes what has become due.
--
-- Keys, of a partition: state, limits, counts, sites, origins, hosts, domains, found, revisits,
--   heads, runnable, ready, held, parked, retry, later, denied, leases, permits, holders, overflow,
--   refetches, seen, records, addresses, tickets, lines, unrendered, deferred.
-- Arguments:
--   worker
--   lease        for how long all that the worker holds is renewed
--   version      of the worker's rules. Nothing is handed out under any others.
--   most         how many URLs it has room for
--   first_token  for the first URL; the others count on from it
--   slots        each a `Slot` that another partition has lent to one of this one's origins
--   freed        the tokens of slots that this one has lent, whose requests are over
--   tickets      that other partitions have made
--   browser      its `BrowserRoom`
--   obey_robots  whether an origin's robots.txt comes before its URLs
--   announce     whether to wake other workers, through `channel`, if URLs are left
-- Result:
--   claims       each a `Claim`
--   refetches    each a `Refetch`
--   slots        each a `Slot`, for the worker to take to its origin's partition
--   tickets      each a partition, and a ticket for the worker to take there
--   leases       how many the worker holds
--   unrendered   how many origins wait for a browser
--   more         whether URLs were left for want of room
--   wait         until something else is due
--   is_short     whether URLs were left for want of a share of `max_pages`
--   version      of the partition's rules
--include Admission, Budget, Const, Grants, Keys, Leases, Lines, Memory, Partition, Permits, Place
--include Queues, Serving, Sites, Slot, Store, Tabs, Timed, call, now
local BATCH, REFETCH_PAUSE, MEMORY_PAUSE = 128, 50, 1000
local refetches, has_room = {}, Grants.has_room

local function first_time(zset)
  local _, time = Store.first(zset)
  return time or Admission.UNTIL_RELEASE
end

-- Acts on a batch of the members that are due. If none is, returns when the first will be.
local function each_due(zset, action)
  local time = first_time(zset)
  if time > now + 1 then return time end
  local due = call('ZRANGEBYSCORE', zset, '-inf', now, 'LIMIT', 0, BATCH)
  for _, member in ipairs(due) do action(member, zset) end
end

local function refetch(domain)
  local site = domain ~= '' and Sites.get(domain)
  local source, stamp = Store.first(Keys.refetches .. domain)
  if not source or site and not Sites.has_room(site) then
    if site and not source then site.overflow = nil end
    call('ZREM', Keys.overflow, domain)
  elseif not site and Memory.used() > Memory.FULL - 0.05 then
    call('ZADD', Keys.overflow, now + MEMORY_PAUSE, domain)
  else
    refetches[#refetches + 1] = {domain, source, stamp}
    call('ZADD', Keys.overflow, now + REFETCH_PAUSE, domain)
  end
end

-- A page that has reserved the last of `max_pages` may be waiting for a robots.txt.
local function next_site()
  local site, place = Store.first(Keys.runnable)
  return site and (Budget.is_open() or Place.priority(place) >= Const.ROBOTS_PRIORITY) and site
end

Grants.begin(args)
Tabs.begin(args.browser)
for _, token in ipairs(args.freed) do Permits.revoke(args.worker, token) end
for _, ticket in ipairs(args.tickets) do Lines.join(ticket) end
local leases, known_times = Leases.renew(args.worker, args.lease), {}
local next_tab
local is_current = Partition.state.version == args.version
for _, row in ipairs(args.slots) do
  local slot = Slot(row)
  Serving.turn(slot.origin, slot.domain, slot.address, is_current and has_room())
end
if is_current then
  local holder, expiry = Store.first(Keys.holders)
  if holder and expiry < now then Leases.reap(holder, BATCH) end
  -- Nothing below adds to these two, so they need not be read again.
  known_times[Keys.retry] = each_due(Keys.retry, Timed.promote)
  known_times[Keys.later] = each_due(Keys.later, Timed.promote)
  each_due(Keys.held, Queues.reconsider)
  each_due(Keys.parked, Queues.reconsider)
  each_due(Keys.ready, Queues.wake)
  if has_room() then
    each_due(Keys.overflow, refetch)
    Grants.lease_denied()
    next_tab = Partition.state.renders and Tabs.call_waiting()
  end
  Queues.settle()
  for _ = 1, args.most + BATCH do
    if not (has_room() and Serving.line()) then break end
  end
  for _ = 1, args.most + 2 * BATCH do
    local site = has_room() and next_site()
    if not site then break end
    Serving.site(site)
  end
end

if #Grants.claims + #Grants.slots > 0 then leases = Leases.renew(args.worker, args.lease) end
local soonest = args.most > 0 and first_time(Keys.overflow) or Admission.UNTIL_RELEASE
for _, zset in ipairs({Keys.holders, Keys.retry, Keys.later, Keys.held, Keys.parked, Keys.ready}) do
  soonest = math.min(soonest, known_times[zset] or first_time(zset))
end
soonest = math.min(soonest, next_tab or soonest)
local next_line = first_time(Keys.lines)
if next_line > now then soonest = math.min(soonest, next_line) end
local more = next_line <= now or call('EXISTS', Keys.runnable, Keys.denied) > 0
if not Budget.is_open() then more = next_line <= now or next_site() and true or false end
return Queues.commit({
  claims = Grants.claims, slots = Grants.slots, tickets = Grants.tickets, refetches = refetches,
  leases = leases, more = more, wait = math.max(math.ceil(soonest) - now, 0),
  version = Partition.state.version, is_short = Budget.is_short(),
  unrendered = Partition.state.renders and call('ZCARD', Keys.unrendered) or 0,
}, (more or Tabs.has_passed) and args.announce and args.channel)
