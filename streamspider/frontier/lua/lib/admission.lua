-- Whether a request may start now. This and the count of its address are the whole of politeness.
--include Budget, Hosts, Origins, Partition, Reason, Sites, Window, now

-- These stand for times that nobody knows yet.
local Admission = {UNTIL_RELEASE = 2 ^ 50, UNTIL_RESUMED = 2 ^ 51}
-- While a request is open, nobody knows when it reached the site. This allows for that.
local SENDING_TIME = 250

local function gap_ends(site, gap)
  return gap + 1 + (site.open > 0 and site.granted + SENDING_TIME or site.ended)
end

local function gap_for(site, limits)
  if not (site.took and limits.delay_factor) then return limits.delay end
  local gap = math.min(math.ceil(limits.delay_factor * site.took), limits.max_delay)
  return math.max(limits.delay, gap)
end

-- Returns the earliest time for a request to the origin under the rule, the reason to wait, and the
-- limits in force.
function Admission.earliest(name, rule)
  local origin = Origins.get(name)
  local domain = Sites.get(origin.domain)
  if domain.paused then
    return Admission.UNTIL_RESUMED, domain.paused == true and Reason.PAUSED or Reason.LOGIN_REFUSED
  end
  local limits = Partition.limits(rule, domain.overrides)
  local site = limits.per_host and Hosts.get(name) or domain
  -- What the origin opened under earlier rules may not be in its host's count.
  local open = math.max(site.open, origin.open)
  if open >= limits.parallelism then return Admission.UNTIL_RELEASE, Reason.PARALLELISM end

  local time, reason = domain.hold or 0, Reason.BACKOFF
  local function wait(other, why)
    if other > time then time, reason = other, why end
  end
  if limits.limitation >= 0 then
    if open >= limits.limitation then return Admission.UNTIL_RELEASE, Reason.LIMIT end
    wait(Window.opens(site.window or '', limits.limitation - open, limits.interval), Reason.LIMIT)
  end
  local gap = gap_for(site, limits)
  if gap > 0 then wait(gap_ends(site, gap), Reason.DELAY) end
  if origin.crawl_delay then
    wait(gap_ends(Hosts.get(name), origin.crawl_delay), Reason.CRAWL_DELAY)
  end
  return time, reason, limits
end

-- The same, with what holds the origin itself back.
function Admission.obstacle(name, rule)
  local origin, time, reason = Origins.get(name), Admission.earliest(name, rule)
  if time < Admission.UNTIL_RESUMED and (origin.hold or 0) > now then
    return origin.hold, origin.parked and Reason.PARKED or Reason.BACKOFF
  elseif time <= now and (origin.asking or 0) > now then
    return Admission.UNTIL_RELEASE, Reason.ROBOTS_PENDING
  end
  return time, reason
end

-- The same for its queued URLs, which also wait for a budget, for a browser, and in the line at
-- their address. Its robots.txt may be the one that stands there.
function Admission.obstacle_in_queue(name, rule)
  local time, reason = Admission.obstacle(name, rule)
  if time < Admission.UNTIL_RESUMED and Budget.of_domain(Origins.get(name).domain, rule) <= 0 then
    return Admission.UNTIL_RESUMED, Reason.MAX_DOMAIN_PAGES
  elseif Origins.get(name).ticket and (time <= now or reason == Reason.ROBOTS_PENDING) then
    return Admission.UNTIL_RELEASE, Reason.ADDRESS
  elseif Origins.get(name).unrendered and time <= now then
    return Admission.UNTIL_RELEASE, Reason.BROWSER
  end
  return time, reason
end
