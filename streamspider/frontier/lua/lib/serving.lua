-- Finding the next URL that may be fetched: in the line at an address, or among a site's origins.
--include Addresses, Admission, Browser, Budget, Deferred, Entry, Grants, Keys, Kind, Lines, Origins
--include Partition, Queues, Reason, Sites, Store, Tabs, call, now
local Serving = {}
local ORIGINS_TRIED, BUDGET_POLL, DEFERRED_AT_ONCE = 8, 250, 4

-- Other rules' entries may wait behind those whose budget is spent.
local function defer_spent(name, domain)
  for _ = 1, DEFERRED_AT_ONCE do
    local entry, place = Queues.head(name)
    if not entry or Budget.of_domain(domain, Entry.rule(entry)) > 0 then return end
    Deferred.add(name, entry, place)
  end
end

-- Takes one step for an origin, whose turn it may be at an address. Returns a time if its head
-- entry has to wait until then for its site.
local function serve_origin(name, site, turn_at)
  local origin, entry, place = Origins.get(name), Queues.head(name)
  if not entry or Queues.site_for(name, entry) ~= site then return Queues.reconsider(name) end
  if Entry.kind(entry) ~= Kind.ROBOTS then
    local left, under_way = Budget.of_domain(origin.domain, Entry.rule(entry))
    if left <= 0 and Partition.state.defers then return defer_spent(name, origin.domain) end
    if left <= 0 then return Admission.UNTIL_RESUMED end
    if left <= under_way or not Budget.is_open() then return now + BUDGET_POLL end
  end
  local time, reason, limits = Admission.earliest(name, Entry.rule(entry))
  if time > now and reason == Reason.CRAWL_DELAY then return Queues.step_aside(name, time) end
  -- A request from outside the queue is waiting for this site's next permit.
  if Entry.kind(entry) ~= Kind.ROBOTS then
    time = math.max(time, Sites.get(origin.domain).reserved or 0)
  end
  if time > now then return time end
  local is_rendered = Browser.is_needed(entry)
  if is_rendered and not Tabs.has_room(origin.domain, limits.parallelism) then
    return Tabs.pass_over(name, limits.parallelism)
  end
  local address = Partition.state.address_parallelism and not limits.proxied
    and not Grants.is_awaited(origin, entry) and origin.address
  if address and address ~= turn_at
    and (origin.home or not Addresses.is_free(address, limits.parallelism)) then
    return Grants.wait_in_line(name, origin, limits.parallelism)
  end
  if is_rendered then Tabs.take(origin.domain) end
  Grants.grant(name, entry, place, address)
end

-- Returns the time for which all of them wait, or false if one of them has taken a step.
local function serve_heads(site, from)
  local earliest
  for _, name in ipairs(call('ZRANGE', Keys.heads .. site, from, from + ORIGINS_TRIED - 1)) do
    local time = serve_origin(name, site)
    if not time then return false end
    earliest = math.min(earliest or time, time)
  end
  return earliest
end

-- Origins under a strict pattern must not hold up the others, so the search goes on behind them, a
-- few more each time.
local function serve_further(name, earliest)
  local site, count = Sites.get(name), call('ZCARD', Keys.heads .. name)
  if count <= ORIGINS_TRIED then return earliest end
  local from = site.searched and site.searched < count and site.searched or ORIGINS_TRIED
  local time = serve_heads(name, from)
  site.searched = time and from + ORIGINS_TRIED or from
  return time and math.min(time, earliest)
end

function Serving.site(site)
  call('ZREM', Keys.runnable, site)
  local time = serve_heads(site, 0)
  if time and Partition.state.varied then time = serve_further(site, time) end
  if time then
    call('ZADD', Keys.ready, time, site)
  elseif time == false then
    Queues.wake(site)
    Queues.settle()
  end
end

-- An origin's turn has come at an address.
function Serving.turn(name, domain, address, may_claim)
  local origin = Origins.get(name, domain)
  origin.ticket = nil
  Queues.step_aside(name, nil)
  Queues.settle()
  if may_claim and origin.site then
    Queues.wake(origin.site)
    serve_origin(name, origin.site, address)
    Queues.settle()
  end
end

-- Takes one step for the first line that can move. Returns whether there is one.
function Serving.line()
  local address, due = Store.first(Keys.lines)
  if not address or due > now then return false end
  local ticket = Lines.call_next(address)
  if ticket and ticket.is_guest then
    Grants.lend_slot(ticket)
  elseif ticket then
    Serving.turn(ticket.origin, ticket.domain, address, true)
  end
  return true
end
