-- Whether a request may start now. This is the whole of politeness.
--include Origins, Partition, Reason, Sites, Window, now

-- These stand for times that nobody knows yet.
local Admission = {UNTIL_RELEASE = 2 ^ 50, UNTIL_RESUMED = 2 ^ 51}
-- While a request is open, nobody knows when it reached the site. This allows for that.
local SENDING_TIME = 250

local function gap_ends(site, gap)
  return gap + 1 + (site.open > 0 and site.granted + SENDING_TIME or site.ended)
end

-- Returns the earliest time for a request to the origin under the rule, and the reason to wait.
function Admission.earliest(name, rule)
  local origin = Origins.get(name)
  local domain = Sites.get(origin.domain)
  if domain.paused then return Admission.UNTIL_RESUMED, Reason.PAUSED end
  local limits = Partition.limits(rule, domain.overrides)
  local site = limits.per_host and Sites.get(Sites.host(name)) or domain
  if site.open >= limits.parallelism then return Admission.UNTIL_RELEASE, Reason.PARALLELISM end

  local time, reason = domain.hold or 0, Reason.BACKOFF
  local function wait(other, why)
    if other > time then time, reason = other, why end
  end
  if limits.limitation >= 0 then
    if site.open >= limits.limitation then return Admission.UNTIL_RELEASE, Reason.LIMIT end
    local allowed = limits.limitation - site.open
    wait(Window.opens(site.window or '', allowed, limits.interval), Reason.LIMIT)
  end
  if limits.delay > 0 then wait(gap_ends(site, limits.delay), Reason.DELAY) end
  if origin.crawl_delay then
    wait(gap_ends(Sites.get(Sites.host(name)), origin.crawl_delay), Reason.CRAWL_DELAY)
  end
  return time, reason
end

-- The same, with what holds the origin itself back.
function Admission.obstacle(name, rule)
  local origin, time, reason = Origins.get(name), Admission.earliest(name, rule)
  if reason ~= Reason.PAUSED and (origin.hold or 0) > now then
    return origin.hold, origin.parked and Reason.PARKED or Reason.BACKOFF
  elseif time <= now and (origin.asking or 0) > now then
    return Admission.UNTIL_RELEASE, Reason.ROBOTS_PENDING
  end
  return time, reason
end
