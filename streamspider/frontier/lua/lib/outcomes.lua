-- Ending one lease.
--include Browser, Budget, Check, Entry, Failures, Flag, Keys, Kind, Leases, Ledger, Memory, Origins
--include Partition, Place, Queues, Reason, Refusals, Seen, Store, Timed, Trail, Verdict, Witness
--include call, now
local Outcomes = {}
local MOST_FAILURES, MOST_FAILURES_WHEN_FULL = 100000, 100

local function note_failure(outcome)
  Failures.add(outcome.fingerprint, {
    outcome.origin, outcome.domain, outcome.entry, outcome.priority, outcome.reason, outcome.error,
    now, Seen.referrer(outcome.fingerprint),
  })
  local most = Memory.used() > Memory.FULL and MOST_FAILURES_WHEN_FULL or MOST_FAILURES
  if call('ZCARD', Keys.failed) > most then Failures.forget((Store.first(Keys.failed))) end
end

local function schedule_next(outcome, reason, score, front)
  Timed.schedule(reason, now + outcome.wait, {
    fingerprint = outcome.fingerprint, origin = outcome.origin, domain = outcome.domain,
    entry = outcome.next_entry, place = Place.new(outcome.priority, score, front),
  })
end

local function note_done(outcome)
  local fingerprint, entry, reason = outcome.fingerprint, outcome.entry, outcome.reason
  Partition.count(reason)
  Refusals.hear(outcome)
  if reason >= Reason.HTTP_ERROR then
    note_failure(outcome)
  elseif Entry.has(entry, Flag.REVISIT) then
    Failures.forget(fingerprint)
  end
  if not Entry.is_tracked(entry) then return end
  if outcome.target ~= '' then Trail.keep_target(fingerprint, outcome.target) end
  if outcome.record ~= '' then Seen.note_fetch(fingerprint, outcome.record) end
  if outcome.record ~= '' and outcome.is_original then Trail.note_original(fingerprint) end
  if outcome.next_entry ~= '' then return schedule_next(outcome, Reason.SCHEDULED, 0) end
  Seen.set(fingerprint, reason, entry, now)
end

-- Its worker took consumers to have the page, or has sent it to the index that was lost.
local function was_claimed_before_republishing(outcome)
  return outcome.claimed <= (Partition.state.republished or -1) and Entry.is_tracked(outcome.entry)
end

function Outcomes.apply(worker, outcome)
  if not Leases.finish(worker, outcome) then return end
  Partition.note_change()
  local name, domain = outcome.origin, outcome.domain
  for i = 2, #outcome.sample do Browser.note_sample(name, outcome.sample[i], outcome.sample[1]) end
  if outcome.sample[1] and not Origins.get(name, domain).ticket then
    Queues.step_aside(name, nil)  -- its queue may be resting until this sample is known
  end
  if outcome.verdict == Verdict.RETURN then
    if outcome.wait > 0 then Queues.step_aside(name, now + outcome.wait) end
    local place = Place.with_priority(outcome.place, outcome.priority)
    -- One that is only moved back may show that its shape breeds. Any other is read again.
    if outcome.entry == outcome.next_entry then Ledger.enter(outcome) end
    return Queues.push(name, domain, outcome.next_entry, place)
  elseif outcome.verdict == Verdict.ASIDE then
    return Ledger.skip(outcome)
  end
  Witness.hear(outcome)
  if outcome.messages > 0 then Budget.spend(outcome) end
  if outcome.verdict == Verdict.RETRY then
    local confirms = outcome.check ~= Check.NOTHING
    schedule_next(outcome, Reason.RETRY, confirms and 0 or Place.score(outcome.place), confirms)
  elseif was_claimed_before_republishing(outcome) then
    local is_sent = outcome.reason == Reason.FETCHED
    local entry = is_sent and Entry.with(outcome.entry, Flag.DIRTY) or outcome.entry
    Queues.push(name, domain, entry, outcome.place)
  elseif Entry.kind(outcome.entry) ~= Kind.ROBOTS and not Entry.has(outcome.entry, Flag.RELINK) then
    note_done(outcome)
    Ledger.enter(outcome)
  end
end
