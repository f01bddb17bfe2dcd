--include health
-- A permit is one open request. permits:WORKER maps its token to the origin, the rule, and the
-- sites that it counts on. `holders` orders workers by the time when all that they hold expires.

local function take_permit(worker, token, name, rule)
  local origin = origins[name]
  local permit = {name, rule, origin.domain}
  if state.per_host or origin.crawl_delay then permit[4] = host_site(name) end
  for i = 3, #permit do
    local site = site_named(permit[i])
    site.open, site.granted = site.open + 1, now
  end
  origin.open = origin.open + 1
  call('HSET', Keys.permits .. worker, token, cmsgpack.pack(permit))
end

local function note_request(domain, latency, error)
  tally('requests')
  domain.requests = (domain.requests or 0) + 1
  if error ~= '' then
    tally('errors')
    domain.errors, domain.error = (domain.errors or 0) + 1, error
  elseif latency > 0 then
    domain.latency = floor(0.8 * (domain.latency or latency) + 0.2 * latency + 0.5)
  end
end

-- A request that was sent keeps its place in the window until `interval` after this moment.
local function free_permit(worker, token, health, latency, error, retry_after)
  local permit = read_packed('permits:' .. worker, token)
  if not permit then return end
  call('HDEL', Keys.permits .. worker, token)
  local name, rule, domain = permit[1], permit[2], site_named(permit[3])
  local origin = origin_named(name, permit[3])
  local interval = limits_on(domain, rule).interval
  local horizon = domain.overrides and max(interval, state.longest) or state.horizon
  for i = 3, #permit do
    local site = site_named(permit[i])
    site.open, sites_to_wake[permit[i]] = site.open - 1, true
    if health ~= Health.UNSENT then
      site.ended = now
      site.window = horizon > 0 and window_with_end(site.window or '', interval, horizon) or nil
    end
  end
  origin.open = origin.open - 1
  if origin.backoffs then reconsider(name) end
  if health ~= Health.UNSENT then note_request(domain, latency, error) end
  report_health(name, rule, health, error, retry_after)
end

-- Returns how many leases the worker holds.
local function renew(worker, lease)
  local leases = call('HLEN', Keys.leases .. worker)
  if leases > 0 or call('EXISTS', Keys.permits .. worker) == 1 then
    call('ZADD', Keys.holders, now + lease, worker)
  else
    call('ZREM', Keys.holders, worker)
  end
  return leases
end
