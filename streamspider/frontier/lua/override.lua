-- Pauses or resumes a domain, or sets limits that go before its rules'.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, domains, found, revisits, heads,
--   runnable, ready, held, parked.
-- Arguments:
--   domain
--   channel    wakes the workers
-- and any of
--   paused     true or false
--   refused    the hash of a login that has been refused, which pauses it; with `error`, the cause
--   offered    the hash of today's login. That ends a pause under any other.
--   overrides  limits to set
--   drop       the names of overrides to drop
--   probe      origins whose wait ends now, if they are the domain's
--   reask      an origin whose robots.txt is to be fetched afresh
-- Result: the domain's record.
--include Keys, Origins, Queues, Sites, Store, now
local domain = Sites.get(args.domain)
if args.paused ~= nil then domain.paused = args.paused or nil end
if args.paused == false then domain.hold = nil end
if args.refused then domain.paused, domain.error, domain.erred = args.refused, args.error, now end
if args.offered and type(domain.paused) == 'string' and domain.paused ~= args.offered then
  domain.paused = nil
end
local kept = domain.overrides or {}
for _, key in ipairs(args.drop or {}) do kept[key] = nil end
for key, value in pairs(args.overrides or {}) do kept[key] = value end
domain.overrides = next(kept) and kept
for _, name in ipairs(args.probe or {}) do
  local origin = Store.get(Keys.origins, name)
  if origin and origin.domain == args.domain and origin.hold then
    Origins.get(name).hold, domain.hold = now, nil
    Queues.reconsider(name)
  end
end
if args.reask and Store.get(Keys.origins, args.reask) then
  Origins.get(args.reask).robots_until = 0
end
Queues.wake(args.domain)
return Queues.commit(domain, args.channel)
