-- Offering one URL.
--include Const, Entry, Failures, Flag, Keys, Memory, Mode, Origins, Partition, Place, Queues
--include Reason, Seen, Sites, Timed, Traps, call, now
local Offers = {}
-- The fields of `Offer` in entries.py. It stays an array, since there is one for every link.
local FINGERPRINT, ORIGIN, DOMAIN, ENTRY, PRIORITY, EXPIRE, MODE, SCORE, LINEAGE, AT, MODIFIED =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
local SEEN, FOREVER = 0, 2 ^ 50
local state = Partition.state

local function has_mode(offer, mode) return bit.band(offer[MODE], mode) ~= 0 end
local function expire_of(offer) return offer[EXPIRE] < 0 and FOREVER or offer[EXPIRE] end
local function max_queued(offer) return Partition.limits(Entry.rule(offer[ENTRY])).max_queued end

local function improved(place, offer)
  local score, priority = 0, math.max(Place.priority(place), offer[PRIORITY])
  if offer[SCORE] > 0 then
    score = Place.score(place)
    score = has_mode(offer, Mode.SUM) and score + offer[SCORE] or math.max(score, offer[SCORE])
  end
  return math.min(place, Place.new(priority, score, true))
end

-- Moves a queued URL forward. It is found only if it was queued as this offer writes it.
local function raise(offer, entry_start)
  local origin, plain = offer[ORIGIN], entry_start .. offer[ENTRY]:sub(#entry_start + 1)
  for _, entry in ipairs({plain, Entry.keyed(plain, offer[FINGERPRINT])}) do
    local place = Queues.place(origin, entry)
    if place then return Queues.push(origin, offer[DOMAIN], entry, improved(place, offer)) end
  end
end

local function offer_queued(offer, reason, entry_start)
  if reason == Reason.DOUBTFUL and offer[LINEAGE] == 0 then
    Seen.set(offer[FINGERPRINT], Reason.QUEUED, entry_start, now)
  end
  if offer[SCORE] > 0 or has_mode(offer, Mode.FRONT) then raise(offer, entry_start) end
  return SEEN, expire_of(offer)
end

-- A revisit comes sooner when a sitemap reports a change or the URL turns out to be a seed or a
-- feed, but never within `expire` of the last fetch.
local function offer_scheduled(offer, due)
  local polled, sooner = Entry.has(offer[ENTRY], Flag.POLL), due
  local fetched = (polled or offer[MODIFIED] > 0) and Seen.last_fetch(offer[FINGERPRINT])
  if fetched and (polled or offer[MODIFIED] > fetched) then
    sooner = math.min(due, math.max(now, fetched + expire_of(offer)))
  end
  if sooner < due or offer[SCORE] > 0 then
    local url = Timed.unschedule(Reason.SCHEDULED, due, offer[FINGERPRINT])
    if not url then return SEEN, 0 end
    if polled then url.entry = Entry.with(url.entry, Flag.POLL) end
    url.place = improved(url.place, offer)
    Timed.schedule(Reason.SCHEDULED, sooner, url)
  end
  return SEEN, math.max(sooner - now, 0)
end

-- When a finished URL may be queued again, and whether it was turned down unfetched. Such a one
-- gets another chance sooner, as rules and robots.txt change.
local function due_again(offer, reason, time)
  if reason >= Reason.WHITELIST and reason < Reason.HTTP_ERROR and reason ~= Reason.BINARY then
    if time <= state.version or reason == Reason.TRAP then return now end
    return time + math.min(expire_of(offer), Const.DAY), true
  end
  return time + expire_of(offer)
end

local function refusal(offer)
  local lineage, domain = offer[LINEAGE], offer[DOMAIN]
  if lineage > 0 and Traps.is_cut(Origins.get(offer[ORIGIN], domain), lineage) then
    return Reason.TRAP
  elseif has_mode(offer, Mode.ESSENTIAL) then
    return nil
  elseif Memory.used() > Memory.FULL then
    return Reason.MEMORY
  elseif not has_mode(offer, Mode.UNCAPPED) and Sites.get(domain).queued >= max_queued(offer) then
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
    })
    return Reason.SCHEDULED, due - now
  end
  if Entry.is_tracked(entry) then
    local doubtful = offer[LINEAGE] > 0
    if doubtful or Seen.last_fetch(fingerprint) then entry = Entry.keyed(entry, fingerprint) end
    local reason = doubtful and Reason.DOUBTFUL or Reason.QUEUED
    Seen.set(fingerprint, reason, entry, doubtful and offer[LINEAGE] or now)
  end
  Queues.push(origin, domain, entry, place)
  return Reason.QUEUED, expire_of(offer)
end

-- Returns the two fields of an `Answer`. `source` is the page that has the link, or ''.
function Offers.answer(offer, source)
  local fingerprint, entry, due = offer[FINGERPRINT], offer[ENTRY], offer[AT]
  local reason, entry_start, time
  if Entry.is_tracked(entry) then reason, entry_start, time = Seen.get(fingerprint) end
  if (reason == Reason.QUEUED or reason == Reason.DOUBTFUL) and not has_mode(offer, Mode.AGAIN) then
    return offer_queued(offer, reason, entry_start)
  end

  local forced = has_mode(offer, Mode.FORCE + Mode.AGAIN)
  if reason and not forced then
    if reason == Reason.SCHEDULED then return offer_scheduled(offer, time) end
    if reason == Reason.RETRY then return SEEN, expire_of(offer) end
    local again, rejected = due_again(offer, reason, time)
    if again > now and again > due then
      -- A page from a run in mode `once` has no revisit yet.
      local revisit = state.continuous and reason < Reason.WHITELIST and offer[LINEAGE] == 0
      if rejected or not revisit or again >= FOREVER then return SEEN, again - now end
      entry, due = Entry.with(entry, Flag.REVISIT), again
    end
  end

  local refused = refusal(offer)
  if refused then
    Partition.count(refused)
    Seen.note_skip(fingerprint, refused)
    if refused ~= Reason.TRAP and source ~= '' then await_room(offer, refused, source) end
    return refused, 0
  end
  if Timed.SETS[reason] then Timed.unschedule(reason, time, fingerprint) end
  if reason and (forced or reason >= Reason.HTTP_ERROR) then Failures.forget(fingerprint) end
  return accept(offer, entry, due)
end
