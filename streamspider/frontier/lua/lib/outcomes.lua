--include leases
--include offers
-- Ending one lease. The fields are those of `Outcome` in entries.py.
local MOST_FAILURES = 100000

local function note_failure(fingerprint, failure)
  call('HSET', Keys.failures, fingerprint, cmsgpack.pack(failure))
  call('ZADD', Keys.failed, now, fingerprint)
  local most = memory_used() > Const.MEMORY_FULL and 100 or MOST_FAILURES
  if call('ZCARD', Keys.failed) > most then forget_failure((first_of('failed'))) end
end

-- A worker that was given up for dead may still finish a URL that nobody has claimed since.
local function end_lease(worker, token, origin, domain, entry)
  return call('HDEL', Keys.leases .. worker, token) == 1
    or remove(origin, domain, after_crash(entry, false))
    or remove(origin, domain, after_crash(entry, true))
end

-- Returns true if the URL used up its lineage's budget.
local function conclude(worker, token, origin, domain, entry, place, verdict, fingerprint, reason,
                        next_entry, priority, wait, record, error, lineage, waste)
  if not end_lease(worker, token, origin, domain, entry) then return false end
  state.changes = state.changes + 1
  if verdict == Verdict.RETURN then
    push(origin, domain, next_entry, at_priority(place, priority))
    return false
  elseif verdict == Verdict.RETRY then
    place = place_for(priority, score_at(place))
    schedule(Reason.RETRY, now + wait, fingerprint, origin, domain, next_entry, place)
    return false
  elseif kind_of(entry) == Kind.ROBOTS or has_flag(entry, Flag.RELINK) then
    return false
  end

  tally(reason)
  if reason >= Reason.HTTP_ERROR then
    note_failure(fingerprint, {origin, domain, entry, priority, reason, error, now})
  elseif has_flag(entry, Flag.REVISIT) then
    forget_failure(fingerprint)
  end
  if not has_flag(entry, Flag.UNTRACKED) then
    if record ~= '' then table_set('records', fingerprint, struct.pack('>I6', now) .. record) end
    if next_entry ~= '' then
      place = place_for(priority, 0)
      schedule(Reason.SCHEDULED, now + wait, fingerprint, origin, domain, next_entry, place)
    else
      set_seen(fingerprint, reason, entry, now)
    end
  end
  return lineage > 0 and add_waste(origin_named(origin, domain), lineage, waste)
end
