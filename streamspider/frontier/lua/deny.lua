-- Sets aside pages that the rules now refuse, for workers to withdraw. Those need no request, so
-- they wait for no site.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, domains, found, revisits, heads,
--   runnable, ready, held, parked, retry, later, denied, overflow, seen, records.
-- Arguments:
--   waiting  each a fingerprint, an origin, a domain and an entry, as it is queued or timed
--   done     each a list of fingerprints that the URL may have, an origin, a domain, an entry at
--            the least depth at which it is refused, and the digest that its record must have
--   dry_run  whether only to count them
--   channel  wakes the workers
-- Result: how many of them consumers may hold.
--include Entry, Flag, Keys, Partition, Queues, Reason, Records, Seen, Timed, call, now
local denied = 0

local function deny(fingerprint, origin, domain, entry)
  denied = denied + 1
  if args.dry_run then return end
  entry = Entry.with(Entry.keyed(entry, fingerprint), Flag.DENIED)
  call('ZADD', Keys.denied, now, Timed.pack({
    fingerprint = fingerprint, origin = origin, domain = domain, entry = entry, place = 0,
  }))
  Seen.set(fingerprint, Reason.QUEUED, entry, now)
  Partition.note_change()
end

-- Returns false if a worker has taken it meanwhile.
local function take(fingerprint, origin, domain, entry)
  local reason, _, time = Seen.get(fingerprint)
  if Timed.SETS[reason] then return Timed.unschedule(reason, time, fingerprint) end
  return Queues.remove(origin, domain, entry)
end

for _, url in ipairs(args.waiting) do
  local fingerprint, _, _, entry = unpack(url)
  local record = Seen.record(fingerprint)
  local may_be_held = Records.is_held(record) or Entry.has(entry, Flag.DIRTY)
  if Entry.is_tracked(entry) and may_be_held and (args.dry_run or take(unpack(url))) then
    deny(unpack(url))
  end
end

for _, url in ipairs(args.done) do
  local fingerprints, origin, domain, entry, digest = unpack(url)
  for _, fingerprint in ipairs(fingerprints) do
    local record = Seen.record(fingerprint)
    local reason, entry_start = Seen.get(fingerprint)
    -- One that has expired from the seen set is taken to have been a link.
    local depth = reason and Entry.depth(entry_start) or 1
    if Records.has_digest(record, digest) and depth >= Entry.depth(entry)
      and Records.is_held(record) and (not reason or reason >= Reason.FETCHED)
    then
      deny(fingerprint, origin, domain, Entry.at_depth(entry, depth))
    end
  end
end
return args.dry_run and denied or Queues.commit(denied, args.channel)
