-- Has one batch of sleeping sites examined again, or of waiting origins or deferred entries.
--
-- Keys, of a partition: state, limits, sites, origins, hosts, domains, found, revisits, heads,
--   runnable, ready, held, parked, unrendered, deferred.
-- Arguments:
--   set      a key without its prefix: "ready", "parked", "unrendered", "deferred", or "hosts:"
--            and a domain
--   cursor   from the call before; "0" at the start
--   channel  wakes the workers, if the batch is not empty
-- Result: the next cursor; "0" at the end.
--include Deferred, Keys, Origins, Partition, Queues, Sites, call, now
local BATCH = 200
local key = Keys.prefix .. args.set
local scan = args.set:find('^hosts:') and 'SSCAN' or 'ZSCAN'
local cursor, found = unpack(call(scan, key, args.cursor, 'COUNT', BATCH))
for i = 1, #found, scan == 'ZSCAN' and 2 or 1 do
  local name = found[i]
  if key == Keys.parked then
    local origin = Origins.get(name)
    -- It stays parked through a long pause that its domain asked for.
    local pause_ends = origin.domain and Sites.get(origin.domain).hold or 0
    if origin.hold and pause_ends <= now + Partition.limits(0).give_up then origin.hold = now end
    Queues.reconsider(name)
  elseif key == Keys.unrendered then
    Queues.serve_whole(name)
  elseif key == Keys.deferred then
    Deferred.bring_back(name, tonumber(found[i + 1]))
  else
    Queues.wake(name)
  end
end
return Queues.commit(cursor, #found > 0 and args.channel)
