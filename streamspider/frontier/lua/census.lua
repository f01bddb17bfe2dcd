-- Counts what the partition holds.
--
-- Keys, of a partition: state, limits, counts, sites, origins, domains, found, revisits, heads,
--   runnable, ready, held, parked, retry, later, denied, leases, holders, overflow, refetches,
--   failed, unrendered, deferred.
-- Arguments:
--   detail  whether to add the counts, the domains' conditions, and what the next URL is waiting for
-- Result: the fields of `Census` in census.py.
--no-writes
--include Admission, Condition, Const, Entry, Keys, Origins, Partition, Queues, Sites, Store, call, now
local state, UNTIL_RELEASE = Partition.state, Admission.UNTIL_RELEASE
local function size(zset) return call('ZCARD', zset) end
local census = {
  changes = state.changes, queued = state.queued + size(Keys.denied) + size(Keys.deferred),
  deferred = size(Keys.deferred), spent = state.run.spent, fetching = 0, retrying = size(Keys.retry),
  scheduled = size(Keys.later), domains = size(Keys.domains), failed = size(Keys.failed),
  seen = state.seen and state.seen.fields or 0, awaiting_memory = size(Keys.refetches),
  unrendered = size(Keys.unrendered),
}
for _, worker in ipairs(call('ZRANGE', Keys.holders, 0, -1)) do
  census.fetching = census.fetching + call('HLEN', Keys.leases .. worker)
end
census.active = census.fetching + census.retrying + size(Keys.runnable) + size(Keys.held)
  + size(Keys.overflow) + call('ZCOUNT', Keys.ready, '-inf', UNTIL_RELEASE)
  + call('ZCOUNT', Keys.later, '-inf', now) + size(Keys.denied)
if not args.detail then return census end

census.counts = call('HGETALL', Keys.counts)
-- By `Sites.trouble`, a domain with nothing queued has a multiple of PER_ERROR.
census.conditions = {}
for condition = Condition.WELL, Condition.DOWN do
  local first = condition * Const.PER_CONDITION
  local all = call('ZCOUNT', Keys.domains, first, first + Const.PER_CONDITION - 1)
  local busy = all
  for errors = 0, all > 0 and Const.MOST_ERRORS or -1 do
    local score = first + errors * Const.PER_ERROR
    busy = busy - call('ZCOUNT', Keys.domains, score, score)
  end
  census.conditions[#census.conditions + 1] = {condition, all, busy}
end

local site, time = Store.first(Keys.ready)
local name = site and Store.first(Keys.heads .. site)
if not name or time > UNTIL_RELEASE then
  name = Store.first(Keys.held) or Store.first(Keys.unrendered) or Store.first(Keys.parked) or name
end
if not name then return census end
local origin, head = Origins.get(name), Queues.head(name)
if not origin.domain then return census end
local rule = head and Entry.rule(head) or 0
local due, reason = Admission.obstacle_in_queue(name, rule)
if due > now then
  local wait = due < UNTIL_RELEASE and due - now or -1
  local overrides = Sites.get(origin.domain).overrides
  local limits = Partition.limits(rule, overrides)
  census.waiting = {
    origin.domain, reason, wait, origin.error or '', limits, overrides or {}, origin.address or '',
  }
end
return census
