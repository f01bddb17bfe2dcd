-- Tells all that is stored about one URL.
--
-- Keys, of a partition: state, limits, sites, origins, robots, seen, records, contents,
--   failures, skips.
-- Arguments:
--   fingerprint, origin, domain   of the URL
--   rule                          the number of the rule that it would be fetched under
-- Result: `now`, and any of
--   reason, depth, rule, time     from the seen set
--   skip, record, failure         its skip's reason, its page record and its failure
--   robots, robots_version        its origin's robots.txt
--   tdmrep                        the rules of its tdmrep.json
--   owner                         the URL that has taken the fingerprint as its stem's
--   target                        where it last redirected to
--   ledger, address               its origin's
--   error                         its origin's last
--   obstacle, until               what its site is waiting for
--no-writes
--include Admission, Contents, Entry, Keys, Origins, Partition, Robots, Seen, Store
--include Trail, now
local origin = Origins.get(args.origin, args.domain)
local reason, entry_start, time = Seen.get(args.fingerprint)
local record = Seen.record(args.fingerprint)
local robots, tdmrep = unpack(Robots.texts(args.origin))
local facts = {
  now = now, reason = reason, time = time, skip = Seen.skip_reason(args.fingerprint),
  depth = reason and Entry.depth(entry_start), rule = reason and Entry.rule(entry_start),
  record = record ~= '' and record or nil,
  failure = Store.get(Keys.failures, args.fingerprint) or nil, error = origin.error,
  ledger = origin.ledger, address = origin.address, owner = Contents.owner(args.fingerprint),
  target = Trail.target(args.fingerprint),
  robots = robots or nil, tdmrep = tdmrep or nil, robots_version = origin.robots,
}
if Partition.state.version > 0 then
  local due, why = Admission.obstacle_in_queue(args.origin, args.rule)
  facts.obstacle = due > now and why or nil
  facts['until'] = due > now and due < Admission.UNTIL_RELEASE and due or nil
end
return facts
