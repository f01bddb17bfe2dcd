-- A URL as it waits. `Entry` in entries.py is the twin.
--include Const, Flag, Kind
local Entry = {}
local RULE, KIND, FLAGS, CRASHES, HEADER_SIZE = 3, 5, 6, 8, 8

local function replace(entry, at, value)
  return entry:sub(1, at - 1) .. string.char(value) .. entry:sub(at + 1)
end

function Entry.depth(entry) return (struct.unpack('>H', entry)) end
function Entry.rule(entry) return (struct.unpack('>H', entry, RULE)) end
function Entry.kind(entry) return entry:byte(KIND) end
function Entry.has(entry, flag) return bit.band(entry:byte(FLAGS), flag) ~= 0 end
function Entry.is_tracked(entry) return bit.band(entry:byte(FLAGS), Flag.UNTRACKED) == 0 end
function Entry.with(entry, flag) return replace(entry, FLAGS, bit.bor(entry:byte(FLAGS), flag)) end
function Entry.at_depth(entry, depth) return struct.pack('>H', depth) .. entry:sub(RULE) end

function Entry.fingerprint(entry)
  return Entry.has(entry, Flag.KEYED) and struct.unpack('c9', entry, HEADER_SIZE + 1)
end

-- Returns its header, fingerprint, target, and payload with its NUL. Any but the first may be ''.
function Entry.parts(entry)
  local start = HEADER_SIZE + (Entry.has(entry, Flag.KEYED) and 10 or 1)
  local payload = entry:find('\0', start, true) or #entry + 1
  return entry:sub(1, HEADER_SIZE), entry:sub(HEADER_SIZE + 1, start - 1),
    entry:sub(start, payload - 1), entry:sub(payload)
end

function Entry.target(entry)
  local _, _, target = Entry.parts(entry)
  return target
end

function Entry.keyed(entry, fingerprint)
  local rest = entry:sub(HEADER_SIZE + (Entry.has(entry, Flag.KEYED) and 10 or 1))
  local header = Entry.with(entry:sub(1, HEADER_SIZE), Flag.KEYED)
  return header .. fingerprint .. rest
end

-- The same URL with no payload, to be fetched once more beside its own visits.
function Entry.for_links(entry)
  local header, fingerprint, target = Entry.parts(entry)
  local flags = bit.band(header:byte(FLAGS), Flag.KEYED) + Flag.UNTRACKED + Flag.RELINK
  return header:sub(1, KIND) .. string.char(flags, 0, 0) .. fingerprint .. target
end

-- A crash is blamed on every URL beside it only until that URL has to be tried alone.
function Entry.after_crash(entry, alone)
  local crashes = entry:byte(CRASHES)
  if alone or crashes < Const.CRASHES_BEFORE_ALONE then crashes = crashes + 1 end
  return replace(Entry.with(entry, Flag.DIRTY), CRASHES, crashes)
end

function Entry.for_site_file(rule, depth, path, payload)
  return struct.pack('>HHBBBB', depth, rule, Kind.ROBOTS, Flag.UNTRACKED, 0, 0) .. path
    .. (payload and '\0' .. cmsgpack.pack(payload) or '')
end
