-- Tells how some domains are doing.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, found, revisits, heads, failed_of.
-- Arguments:
--   domains  their names
-- Result: for each known one its site's record, with `name`, `failed` and `blocking`, and any of
-- `address`, `obstacle` and `next` (the time of its next request).
--no-writes
--include Admission, Entry, Keys, Origins, Queues, Sites, Store, call, now
local found = {}
for _, name in ipairs(args.domains) do
  if call('HEXISTS', Keys.sites, name) == 1 then
    local facts, host = Sites.get(name), call('SRANDMEMBER', Keys.hosts .. name)
    local origin = Store.first(Keys.heads .. name) or host and Store.first(Keys.heads .. host)
      or facts.troubled or facts.waiter
    local entry = origin and Origins.get(origin, name) and Queues.head(origin)
    if entry or origin and Origins.get(origin).unrendered then
      local due, reason = Admission.obstacle_in_queue(origin, entry and Entry.rule(entry) or 0)
      facts.address = Origins.get(origin).address
      facts.obstacle = due > now and reason or nil
      facts.next = due < Admission.UNTIL_RELEASE and math.max(due, now) or nil
    end
    facts.name, facts.window = name, nil
    facts.failed, facts.blocking = call('ZCARD', Keys.failed_of .. name), Sites.is_blocking(facts)
    found[#found + 1] = facts
  end
end
return found
