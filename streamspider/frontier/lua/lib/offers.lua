-- Offering one URL.
--include Aside, Const, Doubt, Entry, Failures, Flag, Keys, Kind, Memory, Mode, Partition, Place
--include Queues, Reason, Seen, Sites, Stems, Timed, call, now
local Offers = {}
-- The fields of `Offer` in entries.py. It stays an array, since there is one for every link.
local FINGERPRINT, ORIGIN, DOMAIN, ENTRY, PRIORITY, EXPIRE, MODE, SCORE, LINEAGE, AT, MODIFIED =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
local FORMER, SEEN, FOREVER = 12, 0, 2 ^ 50
local state, referrer = Partition.state, nil

local function has_mode(offer, mode) return offer[MODE] > 0 and bit.band(offer[MODE], mode) > 0 end
local function expire_of(offer) return offer[EXPIRE] < 0 and FOREVER or offer[EXPIRE] end
local function max_queued(offer) return Partition.limits(Entry.rule(offer[ENTRY])).max_queued end

-- What a switch had skipped comes back only if the pages that led to it are read again.
local function expiry(offer, fetched)
  local is_outdated = offer[EXPIRE] >= 0 and fetched <= (state.switched or 0)
  return (is_outdated or fetched <= (state.republished or 0)) and now or fetched + expire_of(offer)
end

local function doubt_of(lineage)
  return lineage > 0 and math.floor(lineage / 2 ^ 32) or Doubt.NONE
end

local function is_on_real_page(offer) return doubt_of(offer[LINEAGE]) >= Doubt.VARIES end

local function improved(place, offer)
  local score, priority = 0, math.max(Place.priority(place), offer[PRIORITY])
  if offer[SCORE] > 0 then
    score = Place.score(place)
    score = has_mode(offer, Mode.SUM) and score + offer[SCORE] or math.max(score, offer[SCORE])
  end
  return math.min(place, Place.new(priority, score, true))
end

-- Returns the URL's entry and place, but only if it was queued as this offer writes it.
local function find_queued(offer, entry_start)
  local plain = entry_start .. offer[ENTRY]:sub(#entry_start + 1)
  for _, entry in ipairs({plain, Entry.keyed(plain, offer[FINGERPRINT])}) do
    local place = Queues.place(offer[ORIGIN], entry)
    if place then return entry, place end
  end
end

local function raise(offer, entry_start)
  local entry, place = find_queued(offer, entry_start)
  if entry then Queues.push(offer[ORIGIN], offer[DOMAIN], entry, improved(place, offer)) end
end

local function push(offer, entry)
  local place = Place.new(offer[PRIORITY], offer[SCORE], has_mode(offer, Mode.FRONT))
  Queues.push(offer[ORIGIN], offer[DOMAIN], entry, place)
end

-- Gives a seen URL the offer's lesser depth. If it has been read already, it is read again, for the
-- links that were too deep. Returns the new start of its entry.
local function bring_nearer(offer, reason, entry_start, time)
  local fingerprint, depth = offer[FINGERPRINT], Entry.depth(offer[ENTRY])
  local nearer, url = Entry.at_depth(entry_start, depth), nil
  Seen.set(fingerprint, reason, nearer, time)
  if Timed.SETS[reason] then url = Timed.unschedule(reason, time, fingerprint) end
  if url then
    url.entry = Entry.at_depth(url.entry, depth)
    Timed.schedule(reason, time, url)
  end
  local entry, place = find_queued(offer, entry_start)
  if entry then
    Queues.remove(offer[ORIGIN], offer[DOMAIN], entry)
    Queues.push(offer[ORIGIN], offer[DOMAIN], Entry.at_depth(entry, depth), place)
  elseif (reason < Reason.GONE or reason == Reason.OPTED_OUT)
    and not (url and reason == Reason.RETRY)
  then
    push(offer, Entry.for_links(offer[ENTRY]))
  end
  return nearer
end

-- Whether a seen URL redirects, or may yet turn out to.
local function may_redirect(fingerprint, reason)
  if reason ~= Reason.SCHEDULED then
    return reason < Reason.FETCHED or reason == Reason.REDIRECTED
  end
  local _, last = Seen.last_fetch(fingerprint)
  return not last or last == Reason.REDIRECTED
end

-- A link that is in doubt is never settled while it waits, as another page may vouch for it.
local function settled_for(offer) return offer[LINEAGE] == 0 and expire_of(offer) or 0 end

local function offer_queued(offer, reason, entry_start, lineage)
  if reason == Reason.DOUBTFUL and doubt_of(offer[LINEAGE]) > doubt_of(lineage) then
    Seen.set_queued(offer[FINGERPRINT], entry_start, offer[LINEAGE])
  end
  if offer[SCORE] > 0 or has_mode(offer, Mode.FRONT) then raise(offer, entry_start) end
  return SEEN, reason == Reason.DOUBTFUL and settled_for(offer) or expire_of(offer)
end

-- A revisit comes sooner when a sitemap reports a change or the URL turns out to be a seed or a
-- seed's feed, but never within `expire` of the last fetch. A feed that fails is left to its wait.
local function offer_scheduled(offer, due)
  local polled, sooner, fetched, last = Entry.has(offer[ENTRY], Flag.POLL), due, nil, nil
  if polled or offer[MODIFIED] > 0 or state.switched then
    fetched, last = Seen.last_fetch(offer[FINGERPRINT])
  end
  if fetched and Entry.kind(offer[ENTRY]) == Kind.SITEMAP and last >= Reason.WHITELIST then
    polled = false
  end
  if fetched and (polled or offer[MODIFIED] > fetched or fetched <= (state.switched or 0)) then
    sooner = math.min(due, math.max(now, expiry(offer, fetched)))
  end
  if sooner < due or offer[SCORE] > 0 then
    local url = Timed.unschedule(Reason.SCHEDULED, due, offer[FINGERPRINT])
    if not url then return SEEN, 0 end
    if polled then
      url.entry = Entry.at_depth(Entry.with(url.entry, Flag.POLL), Entry.depth(offer[ENTRY]))
    end
    url.place = improved(url.place, offer)
    Timed.schedule(Reason.SCHEDULED, sooner, url)
  end
  return SEEN, math.max(sooner - now, 0)
end

-- Whether the offer is free of the doubt for which the URL was set aside.
local function is_vouched_for(offer, reason)
  local doubt = doubt_of(offer[LINEAGE])
  return Aside.is_reason(reason) and doubt > (reason == Reason.TRAP and Doubt.VARIES or Doubt.NONE)
end

-- When a finished URL may be queued again, and whether it was turned down unfetched. Such a one
-- gets another chance sooner, as rules and robots.txt change.
local function due_again(offer, reason, time)
  if reason >= Reason.WHITELIST and reason < Reason.HTTP_ERROR and reason ~= Reason.BINARY then
    if time <= (state.applied or state.version) or is_vouched_for(offer, reason) then return now end
    return time + math.min(expire_of(offer), Const.DAY), true
  end
  return expiry(offer, time)
end

local function refusal(offer, entry)
  if has_mode(offer, Mode.ESSENTIAL) then
    return nil
  elseif Memory.used() > Memory.FULL then
    return Reason.MEMORY
  elseif Sites.backlog(Sites.get(offer[DOMAIN])) >= max_queued(offer)
    and not (has_mode(offer, Mode.UNCAPPED) or Entry.has(entry, Flag.REVISIT))
  then
    return Reason.CAP
  end
end

-- Remembers the page whose link was refused, to have it refetched when there is room.
local function await_room(offer, reason, source)
  local domain = reason == Reason.CAP and offer[DOMAIN] or ''
  call('ZADD', Keys.refetches .. domain, Partition.next_sequence(), source)
  if reason == Reason.CAP then
    Sites.get(domain).overflow = math.min(math.floor(max_queued(offer) / 4), 8)
  else
    call('ZADD', Keys.overflow, 'NX', now, domain)
  end
end

local function accept(offer, entry, due)
  local fingerprint, origin, domain = offer[FINGERPRINT], offer[ORIGIN], offer[DOMAIN]
  local place = Place.new(offer[PRIORITY], offer[SCORE], has_mode(offer, Mode.FRONT))
  if due > now then
    Timed.schedule(Reason.SCHEDULED, due, {
      fingerprint = fingerprint, origin = origin, domain = domain, entry = entry, place = place,
      referrer = referrer,
    })
    return Reason.SCHEDULED, due - now
  end
  if Entry.is_tracked(entry) then
    local is_looked_up = offer[LINEAGE] > 0 or Seen.last_fetch(fingerprint)
    if is_looked_up then entry = Entry.keyed(entry, fingerprint) end
    Seen.set_queued(fingerprint, entry, offer[LINEAGE], referrer)
  end
  Queues.push(origin, domain, entry, place)
  return Reason.QUEUED, settled_for(offer)
end

-- Returns what the seen set has for the URL. If that is a variant, the offer gets its fingerprint.
local function look_up(offer)
  local fingerprint, entry = offer[FINGERPRINT], offer[ENTRY]
  local has_session = has_mode(offer, Mode.STEM)
  -- A page that was read before `ignore_params` named its parameter goes on as it was.
  local former = offer[FORMER]
  if former ~= '' and Seen.last_fetch(former) then
    fingerprint, entry = former, Entry.keyed(entry, former)
    offer[FINGERPRINT], offer[ENTRY] = fingerprint, entry
  end
  local reason, entry_start, time = Seen.get(fingerprint)
  if (has_session or state.stems) and Entry.kind(entry) == Kind.PAGE then
    local is_free = not reason or reason >= Reason.FETCHED and due_again(offer, reason, time) <= now
    -- A page that has been read keeps its stem, unless the parameter has proved to be a session.
    is_free = is_free and (has_mode(offer, Mode.SESSION) or not Seen.last_fetch(fingerprint))
    local variant, is_known = Stems.variant(fingerprint, offer[ORIGIN], entry, has_session, is_free)
    if variant and (is_known or not has_mode(offer, Mode.SESSION)) then
      offer[FINGERPRINT], offer[ENTRY] = variant, Entry.keyed(entry, variant)
      return Seen.get(variant)
    end
  end
  return reason, entry_start, time
end

-- Queues the URL, or schedules it for `due`, if there is room. `reason` and `time` are its last.
local function take(offer, source, entry, due, reason, time)
  local fingerprint, refused = offer[FINGERPRINT], refusal(offer, entry)
  if refused then
    Partition.count(refused)
    Seen.note_skip(fingerprint, refused)
    if source ~= '' then await_room(offer, refused, source) end
    return refused, 0
  end
  if Timed.SETS[reason] then Timed.unschedule(reason, time, fingerprint) end
  if reason and (has_mode(offer, Mode.FORCE + Mode.AGAIN) or reason >= Reason.HTTP_ERROR) then
    Failures.forget(fingerprint)
  end
  return accept(offer, entry, due)
end

local function offer_finished(offer, source, reason, time)
  local entry, due = offer[ENTRY], offer[AT]
  local again, rejected = due_again(offer, reason, time)
  if again > now and again > due then
    if offer[LINEAGE] > 0 and Aside.is_reason(reason) then return SEEN, 0 end
    -- A page from a run in mode `once` has no revisit yet.
    local revisit = state.continuous and reason < Reason.WHITELIST and is_on_real_page(offer)
    if rejected or not revisit or again >= FOREVER then return SEEN, again - now end
    entry, due = Entry.with(entry, Flag.REVISIT), again
  end
  return take(offer, source, entry, due, reason, time)
end

-- Returns the two fields of an `Answer`. `source` is the page to refetch if there is no room, or
-- ''. `from` is the fingerprint of the URL that has led here, if one has.
function Offers.answer(offer, source, from)
  local reason, entry_start, time
  referrer = from ~= offer[FINGERPRINT] and from or nil
  if Entry.is_tracked(offer[ENTRY]) then reason, entry_start, time = look_up(offer) end
  local entry = offer[ENTRY]
  if not reason or has_mode(offer, Mode.AGAIN) then
    return take(offer, source, entry, offer[AT], reason, time)
  end
  -- One that is due again is queued afresh, whichever way led to it.
  if has_mode(offer, Mode.PASSAGE + Mode.NEAREST)
    and (reason < Reason.FETCHED or due_again(offer, reason, time) > now)
  then
    local nearer = has_mode(offer, Mode.NEAREST) and Entry.depth(entry) < Entry.depth(entry_start)
    if has_mode(offer, Mode.PASSAGE) and may_redirect(offer[FINGERPRINT], reason) then
      push(offer, Entry.with(entry, Flag.UNTRACKED + Flag.RELINK + Flag.PASSAGE))
      return Reason.QUEUED, 0
    elseif nearer and reason == Reason.DEPTH then
      return take(offer, source, entry, offer[AT])
    elseif nearer and is_on_real_page(offer) then
      entry_start = bring_nearer(offer, reason, entry_start, time)
    end
  end
  if reason == Reason.QUEUED or reason == Reason.DOUBTFUL then
    return offer_queued(offer, reason, entry_start, time)
  elseif has_mode(offer, Mode.FORCE) then
    return take(offer, source, entry, offer[AT], reason, time)
  elseif reason == Reason.SCHEDULED then
    return offer_scheduled(offer, time)
  elseif reason == Reason.RETRY then
    return SEEN, expire_of(offer)
  end
  return offer_finished(offer, source, reason, time)
end
