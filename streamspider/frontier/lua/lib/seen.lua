--include tables
-- A seen URL is a reason, its entry's depth and rule, and a time: when it was queued or finished,
-- or for RETRY and SCHEDULED when it is due. For DOUBTFUL that field holds its lineage.
local SEEN_LAYOUT = '>Bc4I6'

-- Returns the reason, the first four bytes of the entry, and the time; or nothing.
local function get_seen(fingerprint)
  local value = table_get('seen', fingerprint)
  if value then return struct.unpack(SEEN_LAYOUT, value) end
end

local function set_seen(fingerprint, reason, entry, time)
  table_set('seen', fingerprint, struct.pack(SEEN_LAYOUT, reason, entry:sub(1, 4), time))
end

local function last_fetch_of(fingerprint)
  local record = table_get('records', fingerprint)
  return record and struct.unpack('>I6', record) or 0
end

-- Links that were never queued leave their reason in a string of fixed size, where a newer link
-- may overwrite it. It only serves to explain.
local function skip_offset(fingerprint) return struct.unpack('>H', fingerprint, 2) * 7 end

local function note_skip(fingerprint, reason)
  if memory_used() < Const.MEMORY_FULL / 2 then
    local note = fingerprint:sub(4) .. string.char(reason)
    call('SETRANGE', Keys.skips, skip_offset(fingerprint), note)
  end
end

local function skip_of(fingerprint)
  local offset = skip_offset(fingerprint)
  local note = call('GETRANGE', Keys.skips, offset, offset + 6)
  return note:sub(1, 6) == fingerprint:sub(4) and note:byte(7) or nil
end
