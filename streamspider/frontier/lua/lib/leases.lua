-- A lease is a claimed URL. All of a worker's leases and permits expire together.
--include Budget, Entry, Flag, Keys, Origins, Partition, Permits, Queues, Store, call, now
local Leases = {}
local DOMAIN, ALONE, RESERVATION = 2, 5, 6

function Leases.grant(worker, token, name, entry, place)
  local domain = Origins.get(name).domain
  local lease = {name, domain, entry, place, false, Budget.reserve(domain, entry)}
  Store.set(Keys.leases .. worker, token, lease)
  Partition.note_change()
end

function Leases.mark_alone(worker, token)
  local lease = Store.get(Keys.leases .. worker, token)
  if not lease then return end
  lease[ALONE] = true
  Store.set(Keys.leases .. worker, token, lease)
end

-- Returns how many leases the worker holds.
function Leases.renew(worker, lifetime)
  local leases = call('HLEN', Keys.leases .. worker)
  if leases > 0 or call('EXISTS', Keys.permits .. worker) == 1 then
    call('ZADD', Keys.holders, now + lifetime, worker)
  else
    call('ZREM', Keys.holders, worker)
  end
  return leases
end

-- Returns whether the outcome counts. A worker that was given up for dead may still finish a URL
-- that nobody has claimed since.
function Leases.finish(worker, outcome)
  local lease = Partition.state.reserved and Store.get(Keys.leases .. worker, outcome.token)
  if lease then
    Budget.release(lease[DOMAIN], lease[RESERVATION])
    local site = Origins.get(outcome.origin, outcome.domain).site
    if site then Queues.wake(site) end
  end
  return call('HDEL', Keys.leases .. worker, outcome.token) == 1
    or Queues.remove(outcome.origin, outcome.domain, Entry.after_crash(outcome.entry, false))
    or Queues.remove(outcome.origin, outcome.domain, Entry.after_crash(outcome.entry, true))
end

-- Takes back whatever the worker holds under the token.
function Leases.revoke(worker, token, crashed)
  Permits.revoke(worker, token)
  local lease = Store.get(Keys.leases .. worker, token)
  if not lease then return end
  call('HDEL', Keys.leases .. worker, token)
  local name, domain, entry, place, alone, reservation = unpack(lease)
  Budget.release(domain, reservation)
  entry = crashed and Entry.after_crash(entry, alone) or Entry.with(entry, Flag.DIRTY)
  Queues.push(name, domain, entry, place)
end

-- Takes back a batch of what a dead worker held.
function Leases.reap(worker, most)
  for _, hash in ipairs({Keys.leases, Keys.permits}) do
    local tokens = call('HRANDFIELD', hash .. worker, most)
    for _, token in ipairs(tokens) do Leases.revoke(worker, token, true) end
    if #tokens == most then return end
  end
  call('ZREM', Keys.holders, worker)
end
