-- Brings scheduled revisits within new bounds on the time since their last fetch.
-- Arguments: revisits, each a member of `later`, the least gap (-1: never again) and the greatest.
-- Result: nothing.
--include timed
for _, revisit in ipairs(args.revisits) do
  local member, least, most = unpack(revisit)
  local fingerprint = member:sub(1, 9)
  local due = tonumber(call('ZSCORE', Keys.later, member))
  local record = table_get('records', fingerprint)
  if due and record then
    local fetched, reason = struct.unpack('>I6B', record)
    local origin, domain, entry, place = unpack_timed(member)
    if least < 0 then
      call('ZREM', Keys.later, member)
      set_seen(fingerprint, reason, entry, fetched)
    else
      due = max(fetched + least, min(floor(due), fetched + most))
      schedule(Reason.SCHEDULED, due, fingerprint, origin, domain, entry, place)
    end
  end
end
return commit(nil, true)
