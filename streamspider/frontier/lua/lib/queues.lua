--include entry
--include sites
-- The queues, from the bottom up:
--   q:ORIGIN, r:ORIGIN   entries by place: found URLs, and revisits
--   o:SITE               the site's origins that have an entry to offer, by that entry's place
--   runnable             sites to examine now, by the place of their best entry
--   ready                the other sites with entries, by the time to examine them
--   held, parked         origins that may not be fetched, by the time they may; parked ones do
--                        not keep a crawl open
local UNTIL_RELEASE, UNTIL_RESUMED = 2 ^ 50, 2 ^ 51
local heads, origins_to_file, sites_to_wake = {}, {}, {}

local function queue_key(name, entry)
  return prefix .. (has_flag(entry, Flag.REVISIT) and 'r:' or 'q:') .. name
end

-- Revisits and found URLs take turns. A failing origin is probed all over its queue, so that a
-- run of broken pages at the front does not pass for a dead site.
local function head_of(name)
  local origin = origins[name]
  if not heads[name] and origin.found + origin.revisits > 0 then
    local entry, place
    if origin.found > 0 then entry, place = first_of('q:' .. name) end
    if not entry or kind_of(entry) ~= Kind.ROBOTS then
      if origin.revisits > 0 and (origin.revisit_next or not entry) then
        entry, place = first_of('r:' .. name)
      elseif origin.backoffs and origin.backoffs > 1 then
        local index = (origin.hold * 7919) % origin.found
        entry, place = unpack(call('ZRANGE', Keys.found .. name, index, index, 'WITHSCORES'))
      end
    end
    heads[name] = {entry, tonumber(place)}
  end
  if heads[name] then return heads[name][1], heads[name][2] end
end

local function reconsider(name)
  heads[name], origins_to_file[name] = nil, true
end

-- How far a full domain's queue drains before the pages whose links it refused are fetched again.
local function has_room(site) return site.queued <= site.overflow end

local function resize(name, entry, change)
  local origin = origins[name]
  local site = site_named(origin.domain)
  local size = has_flag(entry, Flag.REVISIT) and 'revisits' or 'found'
  origin[size], site.queued = origin[size] + change, site.queued + change
  state.queued, state.changes = state.queued + change, state.changes + 1
  if site.overflow and has_room(site) then
    call('ZADD', Keys.overflow, 'NX', now, origin.domain)
  end
end

local function push(name, domain, entry, place)
  local origin = origin_named(name, domain)
  resize(name, entry, call('ZADD', queue_key(name, entry), place, entry))
  if not origin.site or place < origin.place or origin.revisits > 0 then reconsider(name) end
end

local function remove(name, domain, entry)
  if call('ZREM', queue_key(name, entry), entry) == 0 then return false end
  origin_named(name, domain)
  resize(name, entry, -1)
  reconsider(name)
  return true
end

local function site_for(name, entry)
  return limits_of(rule_of(entry)).per_host and host_site(name) or origins[name].domain
end

-- Puts an origin where its head entry and its health say that it belongs.
local function file_origin(name)
  local origin = origins[name]
  local entry, place = head_of(name)
  local site, list, time
  if not entry then
    site = nil
  elseif (origin.hold or 0) > now then
    list, time = origin.parked and 'parked' or 'held', origin.hold
  elseif (origin.asking or 0) > now and kind_of(entry) ~= Kind.ROBOTS then
    list, time = 'parked', origin.asking
  elseif not (origin.backoffs and origin.open > 0) then
    site = site_for(name, entry)
  end
  if origin.list and origin.list ~= list then call('ZREM', prefix .. origin.list, name) end
  if list then call('ZADD', prefix .. list, time, name) end
  if origin.site and origin.site ~= site then
    call('ZREM', Keys.heads .. origin.site, name)
    sites_to_wake[origin.site] = true
  end
  if site then
    call('ZADD', Keys.heads .. site, place, name)
    sites_to_wake[site] = true
    if site ~= origin.site and site ~= origin.domain then
      call('SADD', Keys.hosts .. origin.domain, site)
    end
  end
  origin.list, origin.site, origin.place = list, site, site and place
end

-- Among equals, sites take turns; scored URLs compete across sites.
local function wake_site(name)
  local _, place = first_of('o:' .. name)
  call('ZREM', Keys.ready, name)
  if not place then return call('ZREM', Keys.runnable, name) end
  if score_at(place) == 0 then
    place = place_for(priority_at(place), 0, place % PRIORITY_SPAN < SCORED)
  end
  call('ZADD', Keys.runnable, 'LT', place, name)
end

local function settle()
  for name in pairs(origins_to_file) do file_origin(name) end
  for name in pairs(sites_to_wake) do wake_site(name) end
  origins_to_file, sites_to_wake = {}, {}
end

-- Ends a script that changed the queues. `announce` wakes the workers that sleep on them.
local function commit(reply, announce)
  settle()
  save_records()
  save_state()
  -- Access rules may forbid channels. Workers then find the work when they next poll.
  if announce then redis.pcall('PUBLISH', args.channel, prefix) end
  return cmsgpack.pack(reply or {})
end
