-- What is remembered of a URL, by its fingerprint. Its page record is stored with it, which saves
-- a second fingerprint. The map 'records' has those that are too long for that, those whose URL
-- has been swept from the seen set, and those of format 1.
--include Buckets, Keys, Memory, Partition, Reason, SeenFormat, call, now
local Seen = {}
local SKIP_SIZE = 7
local state, last_fingerprint, last_value = Partition.state, nil, nil

-- A script asks several things about one URL in a row.
local function value_of(fingerprint)
  if fingerprint ~= last_fingerprint then
    last_fingerprint, last_value = fingerprint, Buckets.get('seen', fingerprint)
  end
  return last_value
end

local function referrer_and_record(fingerprint)
  if not value_of(fingerprint) then return '', '' end
  return SeenFormat.unpack_rest(fingerprint, last_value)
end

local function has_records_apart() return state.records and state.records.fields > 0 end

-- Returns whether the record has been stored with the rest.
local function store(fingerprint, reason, entry, time, referrer, record)
  local value, has_record = SeenFormat.pack(fingerprint, reason, entry, time, referrer, record)
  if record ~= '' and not has_record then Buckets.set('records', fingerprint, record) end
  last_fingerprint, last_value = fingerprint, value
  Buckets.set('seen', fingerprint, value)
  return has_record
end

-- Returns the reason, the start of the entry (its depth and rule), and the time. That is when it
-- was queued or finished; for RETRY and SCHEDULED, when it is due; for DOUBTFUL, its lineage.
function Seen.get(fingerprint)
  if not value_of(fingerprint) then return end
  local reason, entry_start, time = SeenFormat.unpack(last_value)
  return reason, entry_start, time
end

-- Returns the fingerprint of the URL that led to this one, or ''.
function Seen.referrer(fingerprint) return (referrer_and_record(fingerprint)) end

-- Without a `referrer`, it keeps the one that it has.
function Seen.set(fingerprint, reason, entry, time, referrer)
  local old_referrer, record = referrer_and_record(fingerprint)
  store(fingerprint, reason, entry, time, referrer or old_referrer, record)
end

function Seen.set_queued(fingerprint, entry, lineage, referrer)
  if lineage > 0 then return Seen.set(fingerprint, Reason.DOUBTFUL, entry, lineage, referrer) end
  Seen.set(fingerprint, Reason.QUEUED, entry, now, referrer)
end

-- Takes the URL's value as it is stored. Its record stays.
function Seen.forget(fingerprint, value)
  local _, record = SeenFormat.unpack_rest(fingerprint, value)
  if record ~= '' then Buckets.set('records', fingerprint, record) end
  last_fingerprint = nil
  Buckets.delete('seen', fingerprint)
end

-- Returns the URL's page record, or ''.
function Seen.record(fingerprint)
  local _, record = referrer_and_record(fingerprint)
  return record == '' and has_records_apart() and Buckets.get('records', fingerprint) or record
end

-- Returns the time and the reason in the URL's page record, if it has one.
function Seen.last_fetch(fingerprint)
  local record = Seen.record(fingerprint)
  if record ~= '' then return struct.unpack('>I6B', record) end
end

function Seen.note_fetch(fingerprint, record)
  local reason, entry_start, time = Seen.get(fingerprint)
  record = struct.pack('>I6', now) .. record
  if not reason then return Buckets.set('records', fingerprint, record) end
  local referrer = Seen.referrer(fingerprint)
  local is_with_it = store(fingerprint, reason, entry_start, time, referrer, record)
  if is_with_it and has_records_apart() then Buckets.delete('records', fingerprint) end
end

-- Links that were never queued leave their reason in a string of fixed size, where a newer link
-- may overwrite it. It only serves to explain.
local function skip_slot(fingerprint)
  local index, check = struct.unpack('>xHc6', fingerprint)
  return index * SKIP_SIZE, check
end

function Seen.note_skip(fingerprint, reason)
  if Memory.used() < Memory.FULL / 2 then
    local offset, check = skip_slot(fingerprint)
    call('SETRANGE', Keys.skips, offset, check .. string.char(reason))
  end
end

function Seen.skip_reason(fingerprint)
  local offset, check = skip_slot(fingerprint)
  local skip = call('GETRANGE', Keys.skips, offset, offset + SKIP_SIZE - 1)
  return skip:sub(1, #check) == check and skip:byte(SKIP_SIZE) or nil
end
