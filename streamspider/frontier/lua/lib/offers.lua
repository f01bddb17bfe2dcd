--include timed
--include traps
-- Offering one URL. The fields of an offer are those of `Offer` in entries.py.
local FINGERPRINT, ORIGIN, DOMAIN, ENTRY, PRIORITY, EXPIRE, MODE, SCORE, LINEAGE, AT, MODIFIED =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
local SEEN, FOREVER = 0, 2 ^ 50

local function has_mode(offer, mode) return bit.band(offer[MODE], mode) ~= 0 end
local function expire_of(offer) return offer[EXPIRE] < 0 and FOREVER or offer[EXPIRE] end

local function improved(place, offer)
  local score, priority = score_at(place), max(priority_at(place), offer[PRIORITY])
  if offer[SCORE] > 0 then
    score = has_mode(offer, Mode.SUM) and score + offer[SCORE] or max(score, offer[SCORE])
    return min(place, place_for(priority, score))
  end
  return min(place, place_for(priority, 0, true))
end

-- Moves a queued URL forward. It is found only if it was queued as this offer writes it.
local function raise(offer, entry_start)
  local plain = entry_start .. offer[ENTRY]:sub(5)
  for _, entry in ipairs({plain, keyed(plain, offer[FINGERPRINT])}) do
    local place = call('ZSCORE', queue_key(offer[ORIGIN], entry), entry)
    if place then
      return push(offer[ORIGIN], offer[DOMAIN], entry, improved(tonumber(place), offer))
    end
  end
end

local function offer_queued(offer, reason, entry_start)
  if reason == Reason.DOUBTFUL and offer[LINEAGE] == 0 then
    set_seen(offer[FINGERPRINT], Reason.QUEUED, entry_start, now)
  end
  if offer[SCORE] > 0 or has_mode(offer, Mode.FRONT) then raise(offer, entry_start) end
  return SEEN, expire_of(offer)
end

-- A revisit comes sooner when a sitemap reports a change or the URL turns out to be a seed or a
-- feed, but never within `expire` of the last fetch.
local function offer_scheduled(offer, due)
  local fingerprint, polled, sooner = offer[FINGERPRINT], has_flag(offer[ENTRY], Flag.POLL), due
  if polled or offer[MODIFIED] > 0 then
    local fetched = last_fetch_of(fingerprint)
    if fetched > 0 and (polled or offer[MODIFIED] > fetched) then
      sooner = min(due, max(now, fetched + expire_of(offer)))
    end
  end
  if sooner < due or offer[SCORE] > 0 then
    local origin, domain, entry, place = unschedule(Reason.SCHEDULED, due, fingerprint)
    if not origin then return SEEN, 0 end
    if polled then entry = with_flag(entry, Flag.POLL) end
    schedule(Reason.SCHEDULED, sooner, fingerprint, origin, domain, entry, improved(place, offer))
  end
  return SEEN, max(sooner - now, 0)
end

-- When a finished URL may be queued again. One that was turned down unfetched gets another
-- chance sooner, as rules and robots.txt change.
local function due_again(offer, reason, time)
  if reason >= Reason.WHITELIST and reason < Reason.HTTP_ERROR and reason ~= Reason.BINARY then
    if time <= state.version or reason == Reason.TRAP then return now end
    return time + min(expire_of(offer), DAY), true
  end
  return time + expire_of(offer)
end

local function refusal(offer)
  if offer[LINEAGE] > 0 and is_cut(origin_named(offer[ORIGIN], offer[DOMAIN]), offer[LINEAGE]) then
    return Reason.TRAP
  elseif has_mode(offer, Mode.ESSENTIAL) then
    return nil
  elseif memory_used() > Const.MEMORY_FULL then
    return Reason.MEMORY
  elseif not has_mode(offer, Mode.UNCAPPED)
    and site_named(offer[DOMAIN]).queued >= limits_of(rule_of(offer[ENTRY])).max_queued then
    return Reason.CAP
  end
end

local function forget_failure(fingerprint)
  call('ZREM', Keys.failed, fingerprint)
  call('HDEL', Keys.failures, fingerprint)
end

local function accept(offer, entry, due)
  local fingerprint = offer[FINGERPRINT]
  local place = place_for(offer[PRIORITY], offer[SCORE], has_mode(offer, Mode.FRONT))
  if due > now then
    schedule(Reason.SCHEDULED, due, fingerprint, offer[ORIGIN], offer[DOMAIN], entry, place)
    return Reason.SCHEDULED, due - now
  end
  if not has_flag(entry, Flag.UNTRACKED) then
    local doubtful = offer[LINEAGE] > 0
    if doubtful or table_get('records', fingerprint) then entry = keyed(entry, fingerprint) end
    local reason = doubtful and Reason.DOUBTFUL or Reason.QUEUED
    set_seen(fingerprint, reason, entry, doubtful and offer[LINEAGE] or now)
  end
  push(offer[ORIGIN], offer[DOMAIN], entry, place)
  return Reason.QUEUED, expire_of(offer)
end

-- Returns the two fields of an `Answer`.
local function consider(offer)
  local fingerprint, entry, due = offer[FINGERPRINT], offer[ENTRY], offer[AT]
  local forced, reason, entry_start, time = has_mode(offer, Mode.FORCE + Mode.AGAIN), nil, nil, nil
  if not has_flag(entry, Flag.UNTRACKED) then reason, entry_start, time = get_seen(fingerprint) end

  if (reason == Reason.QUEUED or reason == Reason.DOUBTFUL) and not has_mode(offer, Mode.AGAIN) then
    return offer_queued(offer, reason, entry_start)
  elseif TIMED_SETS[reason] and not forced then
    if reason == Reason.SCHEDULED then return offer_scheduled(offer, time) end
    return SEEN, expire_of(offer)
  elseif reason and not forced then
    local again, rejected = due_again(offer, reason, time)
    if again > max(now, due) then
      -- A page from a run in mode `once` has no revisit yet.
      local revisit = state.continuous and reason < Reason.WHITELIST and offer[LINEAGE] == 0
      if rejected or not revisit or again >= FOREVER then return SEEN, again - now end
      entry, due = with_flag(entry, Flag.REVISIT), again
    end
  end

  local refused = refusal(offer)
  if refused then
    tally(refused)
    note_skip(fingerprint, refused)
    return refused, 0
  end
  if TIMED_SETS[reason] then unschedule(reason, time, fingerprint) end
  if reason and (forced or reason >= Reason.HTTP_ERROR) then forget_failure(fingerprint) end
  return accept(offer, entry, due)
end

-- Remembers the page whose links were refused, to have it fetched again when there is room.
-- overflow:DOMAIN holds such pages; for want of memory, the domain is ''.
local function await_room(offer, reason, source)
  local domain = reason == Reason.CAP and offer[DOMAIN] or ''
  call('ZADD', Keys.refetches .. domain, next_sequence(), source)
  if reason == Reason.CAP then
    site_named(domain).overflow = min(floor(limits_of(rule_of(offer[ENTRY])).max_queued / 4), 8)
  else
    call('ZADD', Keys.overflow, 'NX', now, domain)
  end
end
