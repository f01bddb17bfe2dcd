-- What one claim hands to its worker.
--include Budget, Entry, Keys, Kind, Leases, Lines, Origins, Partition, Permits, Place
--include Queues, Reason, Robots, Seen, Store, Timed, call, now
local Grants = {claims = {}, slots = {}, tickets = {}}
local claims, slots, tickets, asked = Grants.claims, Grants.slots, Grants.tickets

-- Takes the arguments of claim.lua.
function Grants.begin(arguments) asked = arguments end
function Grants.has_room() return #claims + #slots < asked.most end
local function next_token() return asked.first_token + #claims + #slots end

function Grants.is_awaited(origin, entry)
  return (origin.awaited or 0) > now and Entry.kind(entry) == Kind.ROBOTS
end

local function lease(name, entry, place, lineage, address)
  local origin, token = Origins.get(name), next_token()
  local fingerprint = Entry.fingerprint(entry)
  Leases.grant(asked.worker, token, name, entry, place)
  claims[#claims + 1] = {
    token, name, origin.domain, entry, place, Place.score(place), lineage, Robots.version(origin),
    fingerprint and Seen.record(fingerprint) or '', now, origin.served or 0,
    origin.likeness or 0, origin.witness ~= nil, origin.several or false, origin.ledger or '',
    address or '', Grants.is_awaited(origin, entry), origin.samples or '',
    Partition.state.republished or 0,
  }
end

-- Pages that are only to be withdrawn get no permit.
function Grants.lease_denied()
  local most = math.ceil((asked.most - #claims) / 2)
  if Partition.state.max_pages then most = math.min(most, math.max(Budget.balance(), 0)) end
  for member in Store.pairs(call('ZPOPMIN', Keys.denied, most)) do
    local url = Timed.unpack(member)
    Origins.get(url.origin, url.domain)
    lease(url.origin, url.entry, url.place, 0)
  end
end

-- Hands out the entry, or the origin's robots.txt if that has to come first.
function Grants.grant(name, entry, place, address)
  local origin, rule = Origins.get(name), Entry.rule(entry)
  local fingerprint, lineage = Entry.fingerprint(entry), 0
  if asked.obey_robots and Entry.kind(entry) ~= Kind.ROBOTS and Robots.is_stale(origin) then
    entry, place = Robots.ask(name, rule, Entry.kind(entry) == Kind.PAGE), Place.FIRST
  else
    if fingerprint then
      local reason, _, value = Seen.get(fingerprint)
      if reason == Reason.DOUBTFUL then lineage = value end
    end
    Queues.take(name, entry, place)
  end
  origin.ticket, origin.wait = nil, nil
  Permits.grant(asked.worker, next_token(), name, rule, not origin.home and address)
  lease(name, entry, place, lineage, address)
end

function Grants.lend_slot(ticket)
  local token = next_token()
  Permits.lend_slot(asked.worker, token, ticket.address)
  slots[#slots + 1] = {token, ticket.address, ticket.domain, ticket.origin}
end

-- A ticket may be lost with the worker that carries it, so the origin comes back for another.
function Grants.wait_in_line(name, origin, parallelism)
  origin.ticket = origin.ticket or now
  local ticket = Lines.ticket(name, origin, parallelism)
  if origin.home then tickets[#tickets + 1] = {origin.home, ticket} else Lines.join(ticket) end
  Queues.step_aside(name, now + asked.lease)
end
