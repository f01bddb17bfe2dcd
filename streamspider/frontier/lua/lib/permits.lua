-- A permit is one open request. It counts on its domain, and on its host where that has limits.
--include Backoff, Health, Keys, Origins, Partition, Queues, Sites, Store, Window, call, now
local Permits = {}
local state = Partition.state

function Permits.grant(worker, token, name, rule)
  local origin = Origins.get(name)
  local host = (state.per_host or origin.crawl_delay) and Sites.host(name) or nil
  for _, site_name in ipairs({origin.domain, host}) do
    local site = Sites.get(site_name)
    site.open, site.granted = site.open + 1, now
  end
  origin.open = origin.open + 1
  Store.set(Keys.permits .. worker, token, {name, rule, origin.domain, host})
end

local function count_request(domain, release)
  Partition.count('requests')
  domain.requests = (domain.requests or 0) + 1
  if release.error ~= '' then
    Partition.count('errors')
    domain.errors, domain.error = (domain.errors or 0) + 1, release.error
  elseif release.latency > 0 then
    local average = 0.8 * (domain.latency or release.latency) + 0.2 * release.latency
    domain.latency = math.floor(average + 0.5)
  end
end

-- A request that was sent stays in the window until `interval` after this moment.
function Permits.release(worker, release)
  local permit = Store.get(Keys.permits .. worker, release.token)
  if not permit then return end
  call('HDEL', Keys.permits .. worker, release.token)
  local name, rule, domain_name, host = unpack(permit)
  local origin, domain = Origins.get(name, domain_name), Sites.get(domain_name)
  local interval = Partition.limits(rule, domain.overrides).interval
  local horizon = domain.overrides and math.max(interval, state.longest) or state.horizon
  for _, site_name in ipairs({domain_name, host}) do
    local site = Sites.get(site_name)
    site.open = site.open - 1
    Queues.wake(site_name)
    if release.health ~= Health.UNSENT then
      site.ended = now
      site.window = horizon > 0 and Window.add(site.window or '', interval, horizon) or nil
    end
  end
  origin.open = origin.open - 1
  if origin.backoffs then Queues.reconsider(name) end
  if release.health ~= Health.UNSENT then count_request(domain, release) end
  Backoff.update(name, rule, release)
end

-- Releases a permit whose worker has not said how it ended. Its request may have been sent.
function Permits.revoke(worker, token)
  Permits.release(worker, {token = token, health = Health.UNKNOWN, latency = 0, error = ''})
end
