-- Tells how some domains are doing. It writes nothing.
-- Arguments: domains.
-- Result: for each known one its record, with name, and any of obstacle and next (the time of its
-- next request).
--include admission
local found = {}
for _, name in ipairs(args.domains) do
  local site = site_named(name)
  if stored_sites[name] then
    local host = call('SRANDMEMBER', Keys.hosts .. name)
    local origin = first_of('o:' .. name) or host and first_of('o:' .. host) or site.troubled
    if origin and origin_named(origin, name) and head_of(origin) then
      local due, reason = obstacle(origin, rule_of(head_of(origin)))
      site.obstacle = due > now and reason or nil
      site.next = due < UNTIL_RELEASE and max(due, now) or nil
    end
    site.name, site.window = name, nil
    found[#found + 1] = site
  end
end
return cmsgpack.pack(found)
