-- Each origin's two queues, and the sorted sets above them that say which to serve next.
-- A change only marks its origin or site. `settle` then moves each of them once.
--include Addresses, Browser, Entry, Flag, Keys, Kind, Origins, Partition, Place, Sites, Store
--include call, now
local Queues = {}
local BANDS_TRIED = 8
local heads, changed_origins, woken_sites, served = {}, {}, {}, {}

-- Names both the queue's key and the origin's count of its entries.
local function queue_of(entry) return Entry.has(entry, Flag.REVISIT) and 'revisits' or 'found' end

function Queues.place(name, entry) return Store.score(Keys[queue_of(entry)] .. name, entry) end
function Queues.reconsider(name) heads[name], changed_origins[name] = nil, true end
function Queues.wake(site) woken_sites[site] = true end

-- Keeps an origin out of its site's way until `time`, as what it waits for is its own affair.
function Queues.step_aside(name, time)
  local origin = Origins.get(name)
  origin.wait = time
  if time then Sites.get(origin.domain).waiter = name end
  Queues.reconsider(name)
end

-- Ends an origin's wait for a browser.
function Queues.serve_whole(name)
  call('ZREM', Keys.unrendered, name)
  if call('HEXISTS', Keys.origins, name) == 0 then return end
  Origins.get(name).unrendered = nil
  Queues.reconsider(name)
end

local function choose_plain(name, origin)
  local first, second = Keys.found, Keys.revisits
  if origin.revisit_next then first, second = second, first end
  local entry, place = Browser.first_plain(first .. name)
  if entry then return entry, place end
  return Browser.first_plain(second .. name)
end

-- Polls stand at the front of their priority among the revisits, and take turns with the rest.
local function choose_revisit(name, origin)
  local key = Keys.revisits .. name
  local first, first_place = Store.first(key)
  local entry, place = first, first_place
  for _ = 1, BANDS_TRIED do
    if not entry then break end
    if Place.is_front(place) == not origin.polled then return entry, place end
    entry, place = Store.first_from(key, Place.next_band(place))
  end
  return first, first_place
end

-- Revisits and found URLs take turns. A failing origin is probed all over its queue, so that a
-- run of broken pages at the front does not pass for a dead site.
local function choose_head(name, origin)
  local entry, place
  if origin.found > 0 then entry, place = Store.first(Keys.found .. name) end
  if entry and Entry.kind(entry) == Kind.ROBOTS then return entry, place end
  if origin.unrendered then return choose_plain(name, origin) end
  if origin.revisits > 0 and (origin.revisit_next or not entry) then
    return choose_revisit(name, origin)
  elseif origin.backoffs and origin.backoffs > 1 then
    local index = (origin.hold * 7919) % origin.found
    entry, place = unpack(call('ZRANGE', Keys.found .. name, index, index, 'WITHSCORES'))
  end
  return entry, tonumber(place)
end

-- Returns the origin's next entry and its place, if it has any.
function Queues.head(name)
  local origin = Origins.get(name)
  if not heads[name] and origin.found + origin.revisits > 0 then
    heads[name] = {choose_head(name, origin)}
  end
  if heads[name] then return unpack(heads[name]) end
end

local function resize(origin, queue, change)
  local site = Sites.get(origin.domain)
  origin[queue], site.queued = origin[queue] + change, site.queued + change
  Partition.state.queued = Partition.state.queued + change
  -- Format 1 did not count a domain's revisits, so each origin knows how many of its own are in.
  if origin.revisits ~= (origin.counted or 0) then
    site.revisits = (site.revisits or 0) + origin.revisits - (origin.counted or 0)
    origin.counted = origin.revisits
  end
  Partition.note_change()
  if Sites.has_room(site) then call('ZADD', Keys.overflow, 'NX', now, origin.domain) end
end

function Queues.push(name, domain, entry, place)
  local origin, queue = Origins.get(name, domain), queue_of(entry)
  resize(origin, queue, call('ZADD', Keys[queue] .. name, place, entry))
  if not origin.site or place < origin.place or origin.revisits > 0 then Queues.reconsider(name) end
end

-- Returns whether the entry was there.
function Queues.remove(name, domain, entry)
  local queue = queue_of(entry)
  if call('ZREM', Keys[queue] .. name, entry) == 0 then return false end
  resize(Origins.get(name, domain), queue, -1)
  Queues.reconsider(name)
  return true
end

-- Removes an entry that is handed out, and passes the turn on.
function Queues.take(name, entry, place)
  local origin, is_revisit = Origins.get(name), Entry.has(entry, Flag.REVISIT)
  Queues.remove(name, origin.domain, entry)
  origin.revisit_next = origin.revisits > 0 and not is_revisit or nil
  if is_revisit then origin.polled = Place.is_front(place) or nil end
  served[name] = true
end

-- The name of the site whose limits the entry waits for.
function Queues.site_for(name, entry)
  local per_host = Partition.limits(Entry.rule(entry)).per_host
  return per_host and Sites.host(name) or Origins.get(name).domain
end

-- In mode `continuous` no queue runs dry, so a site's origins take turns. One that was served just
-- now goes behind the others of its priority, and two polls in a row do not pass them.
-- In any mode, one that keeps failing goes behind them too.
local function place_among_origins(name, origin, place)
  if (origin.backoffs or 0) > 1 and place > Place.FIRST then
    return origin.place or Place.new(Place.priority(place), 0)
  end
  if not Partition.state.continuous or Place.score(place) > 0 then return place end
  local turn = Place.new(Place.priority(place), 0, Place.is_front(place) and not origin.polled)
  return served[name] and turn or math.min(turn, origin.place or turn)
end

-- Puts an origin where its head entry and its health say that it belongs.
local function settle_origin(name)
  local origin, entry, place = Origins.get(name), Queues.head(name)
  local site, list, time
  if entry and (origin.hold or 0) > now then
    list, time = origin.parked and 'parked' or 'held', origin.hold
  elseif entry and (origin.asking or 0) > now and Entry.kind(entry) ~= Kind.ROBOTS then
    list, time = 'parked', origin.asking
  elseif entry and (origin.wait or 0) > now then
    list, time = 'held', origin.wait
  elseif entry and not (origin.backoffs and origin.open > 0) then
    site = Queues.site_for(name, entry)
  end
  if origin.list and origin.list ~= list then call('ZREM', Keys[origin.list], name) end
  if list then call('ZADD', Keys[list], time, name) end
  if origin.site and origin.site ~= site then
    call('ZREM', Keys.heads .. origin.site, name)
    Queues.wake(origin.site)
  end
  if site then
    place = place_among_origins(name, origin, place)
    call('ZADD', Keys.heads .. site, place, name)
    Queues.wake(site)
    if site ~= origin.site and site ~= origin.domain then
      call('SADD', Keys.hosts .. origin.domain, site)
    end
  end
  origin.list, origin.site, origin.place = list, site, site and place
end

-- Among equals, sites take turns; scored URLs compete across sites.
local function settle_site(name)
  local _, place = Store.first(Keys.heads .. name)
  call('ZREM', Keys.ready, name)
  if not place then return call('ZREM', Keys.runnable, name) end
  if Place.score(place) == 0 then
    place = Place.new(Place.priority(place), 0, Place.is_front(place))
  end
  call('ZADD', Keys.runnable, 'LT', place, name)
end

function Queues.settle()
  for name in pairs(changed_origins) do settle_origin(name) end
  for name in pairs(woken_sites) do settle_site(name) end
  changed_origins, woken_sites, served = {}, {}, {}
end

-- Ends a script that changed the queues, and passes its result on. With a channel, it wakes the
-- workers that sleep on them.
function Queues.commit(result, channel)
  Queues.settle()
  Addresses.save()
  Origins.save()
  Sites.rank_domains()
  Sites.save()
  Partition.save()
  -- Access rules may forbid channels. Workers then find the work when they next poll.
  if channel then redis.pcall('PUBLISH', channel, Keys.prefix) end
  return result
end
