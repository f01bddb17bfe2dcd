-- Takes consumers to have lost all pages, or queues some of those to be fetched and sent again.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, domains, found, revisits, heads,
--   runnable, ready, held, parked, overflow, seen, records, failures, failed.
-- Arguments:
--   pages    without them, it notes the loss. Each is a list of fingerprints that its URL may have,
--            an origin, a domain, an entry, a priority, and the digest that its record must have,
--            or ''. The entry's depth is for a URL that has expired from the seen set.
--   channel  wakes the workers
-- Result: how many of them will be sent, those that were waiting already included.
--include Entry, Failures, Partition, Place, Queues, Reason, Records, Seen, now
if not args.pages then Partition.state.republished = now end
local count = 0

local function queue(fingerprint, origin, domain, entry, priority)
  local reason, entry_start = Seen.get(fingerprint)
  if reason and reason < Reason.FETCHED then return end
  if reason then entry = Entry.at_depth(entry, Entry.depth(entry_start)) end
  entry = Entry.keyed(entry, fingerprint)
  Failures.forget(fingerprint)
  Seen.set_queued(fingerprint, entry, 0)
  Queues.push(origin, domain, entry, Place.new(priority, 0, true))
end

for _, page in ipairs(args.pages or {}) do
  local fingerprints, origin, domain, entry, priority, digest = unpack(page)
  for _, fingerprint in ipairs(fingerprints) do
    local record = Seen.record(fingerprint)
    if Records.is_held(record) and Records.has_digest(record, digest) then
      if Seen.last_fetch(fingerprint) <= (Partition.state.republished or 0) then
        queue(fingerprint, origin, domain, entry, priority)
      end
      count = count + 1
    end
  end
end
return Queues.commit(count, args.channel)
