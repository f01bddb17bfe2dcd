-- Tells all that is stored about one URL. It writes nothing.
-- Arguments: fingerprint, origin, domain, rule.
-- Result: any of reason, depth, rule and time (from the seen set), skip, record, failure, robots
-- (the text), robots_version, error (the origin's last), obstacle and until (what its site awaits).
--include admission
--include seen
local origin = origin_named(args.origin, args.domain)
local reason, entry_start, time = get_seen(args.fingerprint)
local facts = {
  now = now, reason = reason, time = time, depth = reason and (struct.unpack('>H', entry_start)),
  rule = reason and rule_of(entry_start),
  skip = skip_of(args.fingerprint), record = table_get('records', args.fingerprint) or nil,
  failure = read_packed('failures', args.fingerprint) or nil, error = origin.error,
  robots = call('HGET', Keys.robots, args.origin) or nil, robots_version = origin.robots,
}
if state.version > 0 then
  local due, why = obstacle(args.origin, args.rule)
  if due > now then facts.obstacle, facts['until'] = why, due < UNTIL_RELEASE and due or nil end
end
return cmsgpack.pack(facts)
