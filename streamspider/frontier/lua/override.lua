-- Pauses or resumes a domain, or sets limits that go before its patterns'.
-- Arguments: domain, and any of paused, overrides (limits to set), clear (drop them all first),
-- probe (origins whose wait ends now, if they are the domain's), reask (an origin whose
-- robots.txt is to be fetched afresh).
-- Result: the domain's record.
--include queues
local domain = site_named(args.domain)
if args.paused ~= nil then domain.paused = args.paused or nil end
if args.paused == false then domain.hold = nil end
if args.clear then domain.overrides = nil end
for key, value in pairs(args.overrides or {}) do
  domain.overrides = domain.overrides or {}
  domain.overrides[key] = value
end
for _, name in ipairs(args.probe or {}) do
  local stored = read_packed('origins', name)
  if stored and stored.domain == args.domain and stored.hold then
    origin_named(name).hold = now
    reconsider(name)
  end
end
if args.reask and read_packed('origins', args.reask) then
  origin_named(args.reask).robots_until = 0
end
sites_to_wake[args.domain] = true
return commit(domain, true)
