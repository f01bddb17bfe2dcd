-- The bytes of a seen URL, of which a crawl has more than of anything else.
--
--   head       1  the bit SHORT, which format 1 never has; the bits QUEUED and HAS_RULE; the depth
--   rule       1  with HAS_RULE. If either number is too great, the depth is WIDE, and 4 have both.
-- With QUEUED, which is its reason:
--   time       4  in seconds, since it is only shown
--   referrer      the rest
-- Without:
--   reason     1
--   sizes      1  of the next two
--   time          6; or 4 for how long after its record's time it is; or none if it is that
--   referrer
--   record        the rest
--
-- A referrer leaves out its shard if that is the URL's own.
-- Format 1 has reason 1, depth 2, rule 2 and time 6.
--include Reason
local SeenFormat = {}
local SHORT, QUEUED, HAS_RULE, WIDE = 128, 64, 32, 31
local FORMAT_1, TIME_SIZE, OFFSET_SIZE, LONGEST_IN_LISTPACK = '>Bc4I6', 6, 4, 64
local byte, char = string.byte, string.char

-- Returns the reason, the start of the entry and the time; then where the referrer begins, and
-- where the record does.
function SeenFormat.unpack(value)
  local head, start, at = byte(value), nil, 2
  if head < SHORT then
    local reason, entry_start, time, after = struct.unpack(FORMAT_1, value)
    return reason, entry_start, time, after, #value + 1
  elseif head % HAS_RULE == WIDE then
    start, at = value:sub(2, 5), 6
  elseif head % QUEUED >= HAS_RULE then
    start, at = char(0, head % HAS_RULE, 0, byte(value, 2)), 3
  else
    start = char(0, head % HAS_RULE, 0, 0)
  end
  if head >= SHORT + QUEUED then
    return Reason.QUEUED, start, 1000 * struct.unpack('>I4', value, at), at + 4, #value + 1
  end
  local reason, sizes = byte(value, at, at + 1)
  local time_size = sizes % 16
  local referrer_at = at + 2 + time_size
  local record_at = referrer_at + (sizes - time_size) / 16
  local time = struct.unpack('>I6', value, time_size == TIME_SIZE and at + 2 or record_at)
  if time_size == OFFSET_SIZE then time = time + struct.unpack('>I4', value, at + 2) end
  return reason, start, time, referrer_at, record_at
end

-- Returns the referrer's fingerprint and the record, either of which may be ''.
function SeenFormat.unpack_rest(fingerprint, value)
  local _, _, _, referrer_at, record_at = SeenFormat.unpack(value)
  local referrer = value:sub(referrer_at, record_at - 1)
  if #referrer == #fingerprint - 1 then referrer = fingerprint:sub(1, 1) .. referrer end
  return referrer, value:sub(record_at)
end

local function head_of(entry, flags)
  local depth, rule = struct.unpack('>HH', entry)
  if depth >= WIDE or rule > 255 then return char(flags + WIDE) .. entry:sub(1, 4) end
  return rule > 0 and char(flags + HAS_RULE + depth, rule) or char(flags + depth)
end

local function time_beside(record, time)
  local offset = record ~= '' and time - struct.unpack('>I6', record) or -1
  if offset == 0 then return '' end
  return offset > 0 and offset < 2 ^ 32 and struct.pack('>I4', offset) or struct.pack('>I6', time)
end

-- Also returns whether the record is in it. One is left out if it could make the value so long
-- that its whole bucket would turn into a hash table.
function SeenFormat.pack(fingerprint, reason, entry, time, referrer, record)
  if byte(referrer) == byte(fingerprint) then referrer = referrer:sub(2) end
  if reason == Reason.QUEUED and record == '' and time < 1000 * 2 ^ 32 then
    return head_of(entry, SHORT + QUEUED) .. struct.pack('>I4', time / 1000) .. referrer, false
  end
  local head = head_of(entry, SHORT)
  if #head + 2 + TIME_SIZE + #referrer + #record > LONGEST_IN_LISTPACK then record = '' end
  time = time_beside(record, time)
  return head .. char(reason, 16 * #referrer + #time) .. time .. referrer .. record, record ~= ''
end
