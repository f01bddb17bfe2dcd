--include queues
--include window
-- Whether a request may start now. This is the whole of politeness.

-- While a request is open, nobody knows when it reached the site. This allows for that.
local SENDING_TIME = 250

local function limits_on(domain, rule)
  local limits = limits_of(rule)
  if not domain.overrides then return limits end
  local merged = {}
  for key, value in pairs(limits) do merged[key] = domain.overrides[key] or value end
  return merged
end

local function gap_ends(site, gap)
  return gap + 1 + (site.open > 0 and site.granted + SENDING_TIME or site.ended)
end

-- Returns the earliest time for a request to the origin under the rule, and the reason to wait.
local function admission(name, rule)
  local origin = origins[name]
  local domain = site_named(origin.domain)
  if domain.paused then return UNTIL_RESUMED, Reason.PAUSED end
  local limits = limits_on(domain, rule)
  local site = limits.per_host and site_named(host_site(name)) or domain
  if site.open >= limits.parallelism then return UNTIL_RELEASE, Reason.PARALLELISM end

  local time, reason = domain.hold or 0, Reason.BACKOFF
  local function wait(other, why)
    if other > time then time, reason = other, why end
  end
  if limits.limitation >= 0 then
    if site.open >= limits.limitation then return UNTIL_RELEASE, Reason.LIMIT end
    local places = limits.limitation - site.open
    wait(window_opens(site.window or '', places, limits.interval), Reason.LIMIT)
  end
  if limits.delay > 0 then wait(gap_ends(site, limits.delay), Reason.DELAY) end
  if origin.crawl_delay then
    wait(gap_ends(site_named(host_site(name)), origin.crawl_delay), Reason.CRAWL_DELAY)
  end
  return time, reason
end

-- The same, with what holds the origin itself back.
local function obstacle(name, rule)
  local origin, time, reason = origins[name], admission(name, rule)
  if reason ~= Reason.PAUSED and (origin.hold or 0) > now then
    return origin.hold, origin.parked and Reason.PARKED or Reason.BACKOFF
  elseif time <= now and (origin.asking or 0) > now then
    return UNTIL_RELEASE, Reason.ROBOTS_PENDING
  end
  return time, reason
end
