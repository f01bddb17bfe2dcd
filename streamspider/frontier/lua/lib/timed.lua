-- Entries with an earliest-fetch time. A `url` is a table of fingerprint, origin, domain, entry
-- and place, and perhaps a new referrer.
--include Entry, Flag, Keys, Partition, Place, Queues, Reason, Seen, call, now
local Timed = {SETS = {[Reason.RETRY] = Keys.retry, [Reason.SCHEDULED] = Keys.later}}
local HEADER = '>c9dss'

-- The fraction spreads URLs that are due together, so the seen set's time is enough to find one.
local function score_of(fingerprint, due)
  return due + struct.unpack('>H', fingerprint, #fingerprint - 1) % 1024 / 1024
end

function Timed.unpack(member)
  local fingerprint, place, origin, domain, rest = struct.unpack(HEADER, member)
  local entry = member:sub(rest)
  return {fingerprint = fingerprint, origin = origin, domain = domain, entry = entry, place = place}
end

function Timed.pack(url)
  return struct.pack(HEADER, url.fingerprint, url.place, url.origin, url.domain) .. url.entry
end

function Timed.schedule(reason, due, url)
  call('ZADD', Timed.SETS[reason], score_of(url.fingerprint, due), Timed.pack(url))
  if Entry.is_tracked(url.entry) then
    Seen.set(url.fingerprint, reason, url.entry, due, url.referrer)
  end
  Partition.note_change()
end

-- Returns the url, if it was there.
function Timed.unschedule(reason, due, fingerprint)
  local score = score_of(fingerprint, due)
  for _, member in ipairs(call('ZRANGEBYSCORE', Timed.SETS[reason], score, score)) do
    if member:sub(1, #fingerprint) == fingerprint then
      call('ZREM', Timed.SETS[reason], member)
      return Timed.unpack(member)
    end
  end
end

-- Moves a member that is due to its origin's queue.
function Timed.promote(member, zset)
  call('ZREM', zset, member)
  local url = Timed.unpack(member)
  if Entry.is_tracked(url.entry) then
    Seen.set(url.fingerprint, Reason.QUEUED, url.entry, now)
    url.entry = Entry.keyed(url.entry, url.fingerprint)
  end
  local front = Entry.has(url.entry, Flag.POLL) or Place.is_front(url.place)
  local place = Place.new(Place.priority(url.place), front and 0 or Place.score(url.place), front)
  Queues.push(url.origin, url.domain, url.entry, place)
end
