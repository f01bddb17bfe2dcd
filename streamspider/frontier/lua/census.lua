-- Counts what the partition holds. It writes nothing.
-- Arguments: detail (add the counters, and what the next URL is waiting for).
-- Result: the fields of `Census` in census.py.
--include admission
local function size_of(zset) return call('ZCARD', prefix .. zset) end
local census = {
  changes = state.changes, queued = state.queued, retrying = size_of('retry'), fetching = 0,
  scheduled = size_of('later'), domains = size_of('domains'), failed = size_of('failed'),
  seen = state.seen and state.seen.fields or 0, awaiting_memory = size_of('overflow:'),
}
for _, worker in ipairs(call('ZRANGE', Keys.holders, 0, -1)) do
  census.fetching = census.fetching + call('HLEN', Keys.leases .. worker)
end
census.active = census.fetching + census.retrying + size_of('runnable') + size_of('held')
  + size_of('overflow') + call('ZCOUNT', Keys.ready, '-inf', UNTIL_RELEASE)
  + call('ZCOUNT', Keys.later, '-inf', now)

if args.detail then
  census.counts = call('HGETALL', Keys.counts)
  local site, time = first_of('ready')
  local name = site and first_of('o:' .. site)
  if not name or time > UNTIL_RELEASE then name = first_of('held') or name or first_of('parked') end
  if name then
    local origin = origin_named(name)
    local rule = rule_of(head_of(name))
    local due, reason = obstacle(name, rule)
    if due > now then
      local wait = due < UNTIL_RELEASE and due - now or -1
      local domain = site_named(origin.domain)
      local limits, overrides = limits_on(domain, rule), domain.overrides or {}
      census.waiting = {origin.domain, reason, wait, origin.error or '', limits, overrides}
    end
  end
end
return cmsgpack.pack(census)
