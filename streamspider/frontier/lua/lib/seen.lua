-- What is remembered of a URL, by its fingerprint.
--include Buckets, Keys, Memory, Reason, call, now
local Seen = {}
local LAYOUT, SIZE, SKIP_SIZE = '>Bc4I6', 11, 7

-- Returns the reason, the start of the entry (its depth and rule), and the time.
function Seen.unpack(value) return struct.unpack(LAYOUT, value) end

function Seen.get(fingerprint)
  local value = Buckets.get('seen', fingerprint)
  if value then return struct.unpack(LAYOUT, value) end
end

-- Returns the fingerprint of the URL that led to this one, or ''.
function Seen.referrer(fingerprint) return (Buckets.get('seen', fingerprint) or ''):sub(SIZE + 1) end

-- Without a `referrer`, it keeps the one that it has.
function Seen.set(fingerprint, reason, entry, time, referrer)
  local value = struct.pack(LAYOUT, reason, entry, time) .. (referrer or Seen.referrer(fingerprint))
  Buckets.set('seen', fingerprint, value)
end

function Seen.set_queued(fingerprint, entry, lineage, referrer)
  if lineage > 0 then return Seen.set(fingerprint, Reason.DOUBTFUL, entry, lineage, referrer) end
  Seen.set(fingerprint, Reason.QUEUED, entry, now, referrer)
end

-- Returns the time and the reason in the URL's page record, if it has one.
function Seen.last_fetch(fingerprint)
  local record = Buckets.get('records', fingerprint)
  if record then return struct.unpack('>I6B', record) end
end

function Seen.note_fetch(fingerprint, record)
  Buckets.set('records', fingerprint, struct.pack('>I6', now) .. record)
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
