--include queues
--include seen
-- Entries with an earliest-fetch time wait in `retry`, which keeps a crawl open, or in `later`,
-- which does not. A member is the fingerprint, the place, the origin, the domain and the entry.
local TIMED_LAYOUT = '>c9dssc0'
local TIMED_SETS = {[Reason.RETRY] = 'retry', [Reason.SCHEDULED] = 'later'}

-- The fraction spreads URLs that are due together, so the seen set's time is enough to find one.
local function timed_score(fingerprint, due)
  return due + struct.unpack('>H', fingerprint, 8) % 1024 / 1024
end

local function schedule(reason, due, fingerprint, origin, domain, entry, place)
  local member = struct.pack(TIMED_LAYOUT, fingerprint, place, origin, domain, entry)
  call('ZADD', prefix .. TIMED_SETS[reason], timed_score(fingerprint, due), member)
  if not has_flag(entry, Flag.UNTRACKED) then set_seen(fingerprint, reason, entry, due) end
  state.changes = state.changes + 1
end

-- Returns the origin, the domain, the entry and the place.
local function unpack_timed(member)
  local _, place, origin, domain, rest = struct.unpack('>c9dss', member)
  return origin, domain, member:sub(rest), place
end

local function unschedule(reason, due, fingerprint)
  local key, score = prefix .. TIMED_SETS[reason], timed_score(fingerprint, due)
  for _, member in ipairs(call('ZRANGEBYSCORE', key, score, score)) do
    if member:sub(1, 9) == fingerprint then
      call('ZREM', key, member)
      return unpack_timed(member)
    end
  end
end

local function promote(member)
  local fingerprint, origin, domain, entry, place = member:sub(1, 9), unpack_timed(member)
  if not has_flag(entry, Flag.UNTRACKED) then
    set_seen(fingerprint, Reason.QUEUED, entry, now)
    entry = keyed(entry, fingerprint)
  end
  local front = has_flag(entry, Flag.POLL) or place % PRIORITY_SPAN < SCORED
  push(origin, domain, entry, place_for(priority_at(place), front and 0 or score_at(place), front))
end
