-- Asks for a permit for a request that did not come from the queue.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, domains, found, revisits, heads,
--   runnable, ready, held, parked, leases, permits, holders, overflow.
-- Arguments:
--   worker, token          to hold the permit under
--   lease                  for how long all that the worker holds is renewed
--   origin, domain, rule   of the request
--   proxy_rule             if given, the rule whose proxies its robots.txt is to go through
--   obey_robots            whether the origin's robots.txt comes first
--   channel                wakes the workers, to fetch it
-- Result: `version` alone, if the partition has no rules yet; `robots`, the version of the origin's
-- robots.txt, if the permit is granted; otherwise `reason`, `error`, `wait`, and whether the origin
-- is `failing`.
--include Admission, Const, Leases, Origins, Partition, Permits, Place, Queues, Reason, Robots
--include Sites, now
local RESERVATION, AWAITED = Const.RESERVATION, 1000
if Partition.state.version == 0 then return {version = 0} end
local origin, domain = Origins.get(args.origin, args.domain), Sites.get(args.domain)

local is_failing = origin.backoffs ~= nil

-- The worker that waits here may have no room to serve a line, so this robots.txt stands in none.
if args.obey_robots and Robots.is_stale(origin) then
  origin.awaited = now + AWAITED
  if origin.ticket then Queues.step_aside(args.origin, nil) end
end
if args.obey_robots and Robots.is_stale(origin) and (origin.asking or 0) <= now
  and (origin.hold or 0) <= now then
  local entry = Robots.ask(args.origin, args.rule, false, args.proxy_rule)
  Queues.push(args.origin, args.domain, entry, Place.FIRST)
  local result = {reason = Reason.ROBOTS_PENDING, wait = 0, failing = is_failing}
  return Queues.commit(result, args.channel)
end

local time, reason = Admission.obstacle(args.origin, args.rule)
if time > now then
  -- Otherwise queued URLs would take every permit the moment it is free.
  if reason == Reason.PARALLELISM or reason == Reason.LIMIT or time - now < RESERVATION then
    domain.reserved = now + RESERVATION
  end
  local wait = time - now
  return Queues.commit({reason = reason, error = origin.error, wait = wait, failing = is_failing})
end

domain.reserved = nil
Queues.wake(args.domain)
Permits.grant(args.worker, args.token, args.origin, args.rule)
Leases.renew(args.worker, args.lease)
return Queues.commit({robots = Robots.version(origin)})
