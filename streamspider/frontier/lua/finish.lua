-- Records what a worker did. Running it twice with the same arguments loses nothing.
--
-- Keys, of a partition: state, limits, counts, sites, origins, robots, hosts, domains, found,
--   revisits, heads, runnable, ready, held, parked, retry, later, leases, permits, overflow,
--   refetches, seen, records, contents, failures, failed, skips, aside, marks, addresses,
--   lines, homes, holders.
-- Arguments:
--   worker
--   releases    each a `Release`
--   slots       each a `SlotRequest`
--   lease       for how long those are held
--   homes       each an address, and a partition that offers to be its home
--   robots      each a `RobotsReport`
--   offers      groups: a list of `Offer`, and the page to refetch if one is refused, or ''
--   referrers   for each group that has one, the fingerprint and the URL (or '') that led to it
--   refetched   each a `Refetch` that has been done
--   alone       the tokens of URLs that are being tried alone
--   disowned    each a content's key, and the URL that no longer has that content
--   contents    each a content's key, and a URL that has it
--   traces      each a key, and whether it is on a trail already; see trace.lua
--   marks       each those of a URL, and then of what its page has shown the worker
--   skips       each a fingerprint, and the reason why that link was not offered
--   counts      amounts to add, by reason or by name
--   outcomes    each an `Outcome`
--   announce    whether to wake other workers, through `channel`
-- Result: `version` alone, if the partition has no rules yet. Otherwise:
--   answers     for each group of offers, the two numbers of each `Answer`
--   slots       for each request, whether it is granted
--   homes       for each address, its home
--   owners      for each content, the URL where it was first seen
--   traces      for each, a `Trace`
--   news        for each list of marks, whether the page has anything new
--include Offers, Contents, Keys, Leases, Marks, Outcome, Outcomes, Partition, Permits
--include Queues, Reason, Release, Robots, RobotsReport, Seen, SlotRequest, Store, Trail, call
-- Offers comes first: its many locals count on top of the libs before it.
if Partition.state.version == 0 then return {version = 0} end
local result = {answers = {}, slots = {}, homes = {}, owners = {}, traces = {}, news = {}}

for _, row in ipairs(args.releases) do Permits.release(args.worker, Release(row)) end
for i, row in ipairs(args.slots) do
  result.slots[i] = Permits.ask_slot(args.worker, SlotRequest(row))
end
if #args.slots > 0 then Leases.renew(args.worker, args.lease) end
for i, offer in ipairs(args.homes) do
  call('HSETNX', Keys.homes, unpack(offer))
  result.homes[i] = tonumber(call('HGET', Keys.homes, offer[1]))
end
for _, row in ipairs(args.robots) do Robots.learn(RobotsReport(row)) end

for index, group in ipairs(args.offers) do
  local answers, offers, source = {}, unpack(group)
  local referrer, url = unpack(args.referrers[index] or {})
  local is_taken = false
  for i, offer in ipairs(offers) do
    local reason, settled_for = Offers.answer(offer, source, referrer)
    answers[2 * i - 1], answers[2 * i] = reason, settled_for
    is_taken = is_taken or reason == Reason.QUEUED or reason == Reason.SCHEDULED
  end
  if is_taken and url and url ~= '' then Trail.keep_url(referrer, url) end
  result.answers[index] = answers
end

for _, refetch in ipairs(args.refetched) do
  local domain, source, stamp = unpack(refetch)
  local key = Keys.refetches .. domain
  -- A newer stamp means that its links were refused again meanwhile.
  if Store.score(key, source) == stamp then call('ZREM', key, source) end
end

for _, token in ipairs(args.alone) do Leases.mark_alone(args.worker, token) end
for _, content in ipairs(args.disowned) do Contents.disown(unpack(content)) end
for i, content in ipairs(args.contents) do result.owners[i] = Contents.own(unpack(content)) end
for i, traced in ipairs(args.traces) do result.traces[i] = Trail.trace(unpack(traced)) end
for i, marks in ipairs(args.marks) do result.news[i] = Marks.is_news(marks) end
for _, skip in ipairs(args.skips) do Seen.note_skip(unpack(skip)) end
for name, amount in pairs(args.counts) do Partition.count(name, amount) end

for _, row in ipairs(args.outcomes) do Outcomes.apply(args.worker, Outcome(row)) end
return Queues.commit(result, args.announce and args.channel)
