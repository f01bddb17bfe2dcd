-- Asks for a permit for a request that did not come from the queue.
-- Arguments: worker, lease, token, origin, domain, rule, obey_robots.
-- Result: robots, the version of the origin's robots.txt, if the permit is granted; otherwise
-- reason, error and wait.
--include permits
--include robots
local RESERVATION = 300
if state.version == 0 then return cmsgpack.pack({version = 0}) end
local origin, domain = origin_named(args.origin, args.domain), site_named(args.domain)

if needs_robots(origin) and (origin.asking or 0) <= now then
  push(args.origin, args.domain, start_asking(args.origin, args.rule), FIRST_PLACE)
  return commit({reason = Reason.ROBOTS_PENDING, wait = 0}, true)
end

local time, reason = obstacle(args.origin, args.rule)
if time > now then
  -- Otherwise queued URLs would take every permit the moment it is free.
  if reason == Reason.PARALLELISM or reason == Reason.LIMIT or time - now < RESERVATION then
    domain.reserved = now + RESERVATION
  end
  return commit({reason = reason, error = origin.error, wait = time - now})
end

domain.reserved, sites_to_wake[args.domain] = nil, true
take_permit(args.worker, args.token, args.origin, args.rule)
renew(args.worker, args.lease)
return commit({robots = origin.robots or ''})
