-- Has one batch of sleeping sites examined again, or of parked origins probed.
-- Arguments: set ("ready", "parked", or "hosts:" and a domain), cursor.
-- Result: the next cursor; "0" at the end.
--include queues
local of_hosts = args.set:sub(1, 6) == 'hosts:'
local scan = call(of_hosts and 'SSCAN' or 'ZSCAN', prefix .. args.set, args.cursor, 'COUNT', 200)
for i = 1, #scan[2], of_hosts and 1 or 2 do
  local name = scan[2][i]
  if args.set == 'parked' then
    local origin = origin_named(name)
    -- It stays parked through a long pause that its domain asked for.
    local pause_ends = origin.domain and site_named(origin.domain).hold or 0
    if origin.hold and pause_ends <= now + limits_of(0).give_up then origin.hold = now end
    reconsider(name)
  else
    sites_to_wake[name] = true
  end
end
return commit(scan[1], #scan[2] > 0)
