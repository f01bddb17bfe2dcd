--include admission
-- Backing off. Failures count per origin, so a dead host does not stop the rest of its domain;
-- a request to slow down holds the whole domain.
local FAILURES_IN_A_ROW = 3

local function set_failing(origin, failing)
  if failing ~= (origin.backoffs ~= nil) then
    local domain = site_named(origin.domain)
    local count = (domain.failing or 0) + (failing and 1 or -1)
    domain.failing = count > 0 and count or nil
    domain.troubled = domain.failing and domain.troubled
  end
end

local function back_off(origin, limits, health, retry_after)
  set_failing(origin, true)
  origin.failing_since = origin.failing_since or now
  local failing_for, wait = now - origin.failing_since, 0
  -- Requests that were open together fail together, and count once.
  if (origin.hold or 0) <= now or not origin.backoffs then
    origin.backoffs = (origin.backoffs or 0) + 1
    origin.parked = health == Health.BROKEN or failing_for >= limits.give_up or nil
    if origin.parked then
      wait = min(max(failing_for, limits.give_up, limits.backoff), HOUR)
    else
      wait = min(limits.backoff * 2 ^ min(origin.backoffs - 1, 20), limits.give_up - failing_for)
    end
  end
  if retry_after >= 0 then
    wait = origin.parked and max(wait, retry_after) or retry_after
    origin.parked = origin.parked or retry_after > limits.give_up or nil
  end
  origin.hold = max(origin.hold or 0, now + wait)
  if health == Health.THROTTLED then
    local domain = site_named(origin.domain)
    local pause = retry_after >= 0 and retry_after or origin.parked and limits.backoff or wait
    domain.hold = max(domain.hold or 0, now + pause)
  end
end

local function report_health(name, rule, health, error, retry_after)
  local origin = origins[name]
  if health == Health.GOOD then
    if origin.backoffs then reconsider(name) end
    set_failing(origin, false)
    origin.failures, origin.backoffs, origin.failing_since = nil, nil, nil
    origin.hold, origin.parked, origin.error = nil, nil, nil
  elseif health == Health.UNSENT and retry_after > 0 then
    origin.hold, origin.error = max(origin.hold or 0, now + retry_after), error
    reconsider(name)
  elseif health >= Health.FAILED or health == Health.FAILED_AGAIN and origin.backoffs then
    origin.failures, origin.error = (origin.failures or 0) + 1, error
    if health > Health.FAILED or origin.failures >= FAILURES_IN_A_ROW or origin.backoffs then
      back_off(origin, limits_of(rule), health, retry_after)
      site_named(origin.domain).troubled = name
      reconsider(name)
    end
  end
end
