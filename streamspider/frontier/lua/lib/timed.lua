-- Entries with an earliest-fetch time. A `url` is a table of fingerprint, origin, domain, entry
-- and place, and perhaps a new referrer.
--include Entry, Flag, Keys, Partition, Place, Queues, Reason, Seen, Urls, call, now
local Timed = {SETS = {[Reason.RETRY] = Keys.retry, [Reason.SCHEDULED] = Keys.later}}
-- A member is a fingerprint 9, and then one of these. No place starts with a byte that is a form.
--   short  its form 1; its priority 2, or if it is EXACT its place 8; the entry's header 8; the
--          length of its domain 1, and of its packed URL 1; that URL; the entry's NUL and payload
--   long   its place 8, origin, NUL, domain, NUL, entry. Format 1 has only these.
local FRONT, BACK, EXACT, FORM_AT = 1, 2, 3, 10
local SHORT, LONG = {'>c9Bhc8BBc0', '>c9Bhc8BBc0', '>c9Bdc8BBc0'}, '>c9dss'

-- The fraction spreads URLs that are due together, so the seen set's time is enough to find one.
local function score_of(fingerprint, due)
  return due + struct.unpack('>H', fingerprint, #fingerprint - 1) % 1024 / 1024
end

local function domain_in(origin, length) return origin:gsub(':%d+$', ''):sub(-length) end
local function split(url) return url:match('^([^/]*//[^/]*)(/.*)') end

function Timed.unpack(member)
  local url, form, rest = {}, member:byte(FORM_AT), nil
  if not SHORT[form] then
    url.fingerprint, url.place, url.origin, url.domain, rest = struct.unpack(LONG, member)
    url.entry = member:sub(rest)
    return url
  end
  local fingerprint, _, place, header, domain_size, packed, at = struct.unpack(SHORT[form], member)
  local origin, target = split(Urls.unpack(packed))
  local key = Entry.has(header, Flag.KEYED) and fingerprint or ''
  return {
    fingerprint = fingerprint, origin = origin, domain = domain_in(origin, domain_size),
    entry = header .. key .. target .. member:sub(at),
    place = form == EXACT and place or Place.last_in_band(place, form == FRONT),
  }
end

-- A URL gets a new rank when it is queued. Its old one is kept only if it is a score, or has to
-- tell apart two entries that the seen set knows nothing of.
function Timed.pack(url)
  local fingerprint, origin, entry, place = url.fingerprint, url.origin, url.entry, url.place
  local header, key, target, payload = Entry.parts(entry)
  local packed = Urls.pack(origin .. target)
  if #packed > 255 or #url.domain > 255 or key ~= '' and key ~= fingerprint
    or split(origin .. target) ~= origin or domain_in(origin, #url.domain) ~= url.domain
  then
    return struct.pack(LONG, fingerprint, place, origin, url.domain) .. entry
  end
  local form = EXACT
  if Entry.is_tracked(entry) and Place.score(place) == 0 then
    form, place = Place.is_front(place) and FRONT or BACK, Place.priority(place)
  end
  return struct.pack(SHORT[form], fingerprint, form, place, header, #url.domain, #packed, packed)
    .. payload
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
