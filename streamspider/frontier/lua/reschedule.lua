-- Brings scheduled revisits within new bounds on the time since their last fetch.
--
-- Keys, of a partition: state, later, seen, records.
-- Arguments:
--   revisits  each a member of `later`, the least gap (-1: never again) and the greatest
--   channel   wakes the workers
-- Result: nothing.
--include Keys, Queues, Reason, Seen, Store, Timed, call
for _, revisit in ipairs(args.revisits) do
  local member, least, most = unpack(revisit)
  local url, due = Timed.unpack(member), Store.score(Keys.later, member)
  local fetched, reason = Seen.last_fetch(url.fingerprint)
  if due and fetched and least < 0 then
    call('ZREM', Keys.later, member)
    Seen.set(url.fingerprint, reason, url.entry, fetched)
  elseif due and fetched then
    due = math.max(fetched + least, math.min(math.floor(due), fetched + most))
    call('ZREM', Keys.later, member)  -- format 1 packed it in another way
    Timed.schedule(Reason.SCHEDULED, due, url)
  end
end
return Queues.commit({}, args.channel)
