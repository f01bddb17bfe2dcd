-- Backing off. Failures count per origin, so a dead host does not stop the rest of its domain;
-- a request to slow down holds the whole domain.
--include Const, Health, Origins, Partition, Queues, Sites, now
local Backoff = {}
local FAILURES_IN_A_ROW = 3

local function hold_for(record, wait) record.hold = math.max(record.hold or 0, now + wait) end

-- Keeps the domain's count of failing origins. Call it before the origin's `backoffs` changes.
function Backoff.set_failing(origin, failing)
  if failing ~= (origin.backoffs ~= nil) then
    local domain = Sites.get(origin.domain)
    local count = (domain.failing or 0) + (failing and 1 or -1)
    domain.failing = count > 0 and count or nil
    domain.troubled = domain.failing and domain.troubled
  end
end

local function back_off(origin, limits, health, retry_after)
  Backoff.set_failing(origin, true)
  origin.failing_since = origin.failing_since or now
  local failing_for, wait = now - origin.failing_since, 0
  -- Requests that were open together fail together, and count once.
  if (origin.hold or 0) <= now or not origin.backoffs then
    origin.backoffs = (origin.backoffs or 0) + 1
    origin.parked = health == Health.BROKEN or failing_for >= limits.give_up or nil
    if origin.parked then
      wait = math.min(math.max(failing_for, limits.give_up, limits.backoff), Const.HOUR)
    else
      local doubled = limits.backoff * 2 ^ math.min(origin.backoffs - 1, 20)
      wait = math.min(doubled, limits.give_up - failing_for)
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
