-- Brings queued URLs into line with changed rules.
-- Arguments: changes, each an origin, a domain, an entry, its fingerprint, its place, and either
-- a new entry and priority or '' and the reason to drop it.
-- Result: how many were dropped.
--include queues
--include seen
local dropped = 0
for _, change in ipairs(args.changes) do
  local origin, domain, entry, fingerprint, place, new_entry, value = unpack(change)
  if remove(origin, domain, entry) then
    local tracked = not has_flag(entry, Flag.UNTRACKED)
    if new_entry ~= '' then
      push(origin, domain, new_entry, at_priority(place, value))
      local reason, _, time = get_seen(fingerprint)
      if tracked and reason then set_seen(fingerprint, reason, new_entry, time) end
    else
      dropped = dropped + 1
      tally(value)
      if tracked then set_seen(fingerprint, value, entry, now) end
    end
  end
end
return commit(dropped, true)
