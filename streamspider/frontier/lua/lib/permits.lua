-- A permit is one open request. It counts on its domain, on its host where that has limits, and on
-- its address where that is known. A slot is a permit that counts on an address alone.
--include Addresses, Backoff, Const, Health, Hosts, Keys, Origins, Partition, Queues, Sites, Store
--include Window, call, now
local Permits = {}
local state = Partition.state

function Permits.grant(worker, token, name, rule, address)
  local origin = Origins.get(name)
  local host = (state.per_host or origin.crawl_delay) and Sites.host(name) or false
  for _, site in ipairs({Sites.get(origin.domain), host and Hosts.get(name) or nil}) do
    site.open, site.granted = site.open + 1, now
  end
  origin.open = origin.open + 1
  if address then Addresses.enter(address) end
  Store.set(Keys.permits .. worker, token, {name, rule, origin.domain, host, address or nil})
end

function Permits.lend_slot(worker, token, address)
  Addresses.enter(address)
  Store.set(Keys.permits .. worker, token, {false, false, false, false, address})
end

-- Returns whether the worker has the slot that it asks for in a `SlotRequest`.
function Permits.ask_slot(worker, request)
  if call('HEXISTS', Keys.permits .. worker, request.token) == 1 then return true end
  local is_open = request.is_unqueued and Addresses.has_room or Addresses.is_free
  local is_granted = is_open(request.address, request.parallelism)
  if is_granted then Permits.lend_slot(worker, request.token, request.address) end
  -- Otherwise the line would take every slot the moment it is free.
  if request.is_unqueued then
    Addresses.get(request.address).reserved = not is_granted and now + Const.RESERVATION or nil
  end
  return is_granted
end

local function count_request(domain, release)
  Partition.count('requests')
  domain.requests = (domain.requests or 0) + 1
  if release.error ~= '' then
    Partition.count('errors')
    domain.errors, domain.error, domain.erred = (domain.errors or 0) + 1, release.error, now
  elseif release.latency > 0 then
    local average = 0.8 * (domain.latency or release.latency) + 0.2 * release.latency
    domain.latency = math.floor(average + 0.5)
  end
end

-- A request stays in the window until `interval` after this moment. A quick error does not show
-- that a slow site has recovered.
local function note_end(site, release, interval, horizon)
  site.ended = now
  site.window = horizon > 0 and Window.add(site.window or '', interval, horizon) or nil
  local least = release.health ~= Health.GOOD and site.took or 0
  site.took = state.paced and math.max(release.latency, least) or nil
end

local function move(name, origin, address, home)
  origin.address, origin.home = address ~= '' and address or nil, home
  origin.ticket, origin.wait = nil, nil
  Queues.reconsider(name)
end

function Permits.release(worker, release)
  local permit = Store.get(Keys.permits .. worker, release.token)
  if not permit then return end
  call('HDEL', Keys.permits .. worker, release.token)
  local name, rule, domain_name, host, address = unpack(permit)
  if address then Addresses.leave(address) end
  if not name then return end
  local origin, domain = Origins.get(name, domain_name), Sites.get(domain_name)
  local interval = Partition.limits(rule, domain.overrides).interval
  local horizon = domain.overrides and math.max(interval, state.longest) or state.horizon
  local own = (host or state.per_host) and Hosts.get(name) or nil
  if release.health ~= Health.UNSENT and not release.reached_nobody then
    note_end(domain, release, interval, horizon)
    if own then note_end(own, release, interval, horizon) end
  end
  domain.open, origin.open = domain.open - 1, origin.open - 1
  if host then own.open = own.open - 1 end
  Queues.wake(domain_name)
  if own then Queues.wake(Sites.host(name)) end
  if release.address then move(name, origin, release.address, release.home) end
  if origin.wait and not origin.ticket then Queues.step_aside(name, nil) end
  if origin.backoffs then Queues.reconsider(name) end
  if release.health ~= Health.UNSENT then count_request(domain, release) end
  Backoff.update(name, rule, release)
end

-- Releases a permit whose worker has not said how it ended. Its request may have been sent.
function Permits.revoke(worker, token)
  Permits.release(worker, {token = token, health = Health.UNKNOWN, latency = 0, error = ''})
end
