-- Backing off. Failures count per origin, so a dead host does not stop the rest of its domain;
-- a request to slow down holds the whole domain.
--include Const, Health, Origins, Partition, Queues, Sites, now
local Backoff = {}
local FAILURES_IN_A_ROW = 3
local FIRST_TLS_WAIT, SHORT_GIVE_UP, SERIES = 100, 10000, 6

local function hold_for(record, wait) record.hold = math.max(record.hold or 0, now + wait) end

-- Keeps the domain's count of failing origins. Call it before the origin's `backoffs` changes.
function Backoff.set_failing(origin, failing)
  if failing ~= (origin.backoffs ~= nil) then
    local domain = Sites.get(origin.domain)
    local count = (domain.failing or 0) + (failing and 1 or -1)
    domain.failing = count > 0 and count or nil
    domain.troubled = domain.failing and domain.troubled
    domain.answered = domain.failing and not failing or nil
  end
end

-- Returns the first wait, and how long the origin may fail before it is parked. A failed handshake
-- may be that of one server behind a balancer, and costs the site no request, so the next comes
-- soon. If the origin has never answered, a series of them is enough to tell.
local function patience(origin, limits, health)
  if health ~= Health.BROKEN then return limits.backoff, limits.give_up end
  local is_told = origin.robots_until <= 0 and origin.backoffs >= SERIES
  local give_up = is_told and SHORT_GIVE_UP or limits.give_up
  return math.min(limits.backoff, FIRST_TLS_WAIT), math.min(limits.give_up, give_up)
end

-- A failure or two, and then a long time in which nobody tried, do not show that it has been down.
local function is_old_news(origin, limits)
  local untried = now - (origin.hold or now)
  return not origin.parked and (origin.backoffs or 0) < FAILURES_IN_A_ROW
    and untried > math.max(limits.give_up, SHORT_GIVE_UP)
end

local function back_off(origin, limits, health, retry_after)
  Backoff.set_failing(origin, true)
  if not origin.failing_since or is_old_news(origin, limits) then origin.failing_since = now end
  local failing_for, wait = now - origin.failing_since, 0
  -- Requests that were open together fail together, and count once.
  if (origin.hold or 0) <= now or not origin.backoffs then
    origin.backoffs = (origin.backoffs or 0) + 1
    local first_wait, give_up = patience(origin, limits, health)
    origin.parked = failing_for >= give_up or nil
    if origin.parked then
      wait = math.min(math.max(failing_for, limits.give_up, limits.backoff), Const.HOUR)
    else
      local doubled = first_wait * 2 ^ math.min(origin.backoffs - 1, 20)
      wait = math.min(doubled, give_up - failing_for)
    end
  end
  if retry_after >= 0 then
    wait = origin.parked and math.max(wait, retry_after) or retry_after
    origin.parked = origin.parked or retry_after > limits.give_up or nil
  end
  hold_for(origin, wait)
  if health == Health.THROTTLED then
    local pause = retry_after >= 0 and retry_after or origin.parked and limits.backoff or wait
    hold_for(Sites.get(origin.domain), pause)
  end
end

-- `report` is a `Release` or a `RobotsReport`.
function Backoff.update(name, rule, report)
  local origin, health = Origins.get(name), report.health
  if health == Health.GOOD then
    if origin.backoffs then Queues.reconsider(name) end
    Backoff.set_failing(origin, false)
    local domain = Sites.get(origin.domain)
    domain.answered = domain.failing and true
    origin.failures, origin.backoffs, origin.failing_since = nil, nil, nil
    origin.hold, origin.parked, origin.error = nil, nil, nil
  elseif health == Health.UNSENT and report.retry_after > 0 then
    origin.error = report.error
    hold_for(origin, report.retry_after)
    Queues.reconsider(name)
  elseif health >= Health.FAILED or health == Health.FAILED_AGAIN and origin.backoffs then
    origin.failures, origin.error = (origin.failures or 0) + 1, report.error
    if health > Health.FAILED or origin.failures >= FAILURES_IN_A_ROW or origin.backoffs then
      back_off(origin, Partition.limits(rule), health, report.retry_after)
      Sites.get(origin.domain).troubled = name
      Queues.reconsider(name)
    end
  end
end
