-- Brings queued URLs into line with changed rules.
--
-- Keys, of a partition: state, limits, counts, sites, origins, hosts, domains, found, revisits,
--   heads, runnable, ready, held, parked, overflow, seen.
-- Arguments:
--   changes  each an origin, a domain, an entry, its fingerprint, its place, and either a new entry
--            and priority, or '' and the reason to drop it
--   channel  wakes the workers
-- Result: how many were dropped.
--include Entry, Partition, Place, Queues, Seen, now
local dropped = 0
for _, change in ipairs(args.changes) do
  local origin, domain, entry, fingerprint, place, new_entry, value = unpack(change)
  if Queues.remove(origin, domain, entry) then
    if new_entry ~= '' then
      Queues.push(origin, domain, new_entry, Place.with_priority(place, value))
      local reason, _, time = Seen.get(fingerprint)
      if Entry.is_tracked(entry) and reason then Seen.set(fingerprint, reason, new_entry, time) end
    else
      dropped = dropped + 1
      Partition.count(value)
      if Entry.is_tracked(entry) then Seen.set(fingerprint, value, entry, now) end
    end
  end
end
return Queues.commit(dropped, args.channel)
