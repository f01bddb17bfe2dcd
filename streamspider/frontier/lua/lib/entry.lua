--include state
-- An entry is depth (2 bytes), rule (2), kind, flags, attempts and crashes (1 each); the URL's
-- fingerprint (9) if it is KEYED; the path and query; and, after a NUL, an optional payload.
local function rule_of(entry) return (struct.unpack('>H', entry, 3)) end
local function kind_of(entry) return entry:byte(5) end
local function has_flag(entry, flag) return bit.band(entry:byte(6), flag) ~= 0 end
local function fingerprint_of(entry) return has_flag(entry, Flag.KEYED) and entry:sub(9, 17) end

local function with_flag(entry, flag)
  return entry:sub(1, 5) .. string.char(bit.bor(entry:byte(6), flag)) .. entry:sub(7)
end

local function keyed(entry, fingerprint)
  if has_flag(entry, Flag.KEYED) then return entry end
  return with_flag(entry:sub(1, 8), Flag.KEYED) .. fingerprint .. entry:sub(9)
end

-- A crash is blamed on every URL beside it only until that URL has to be tried alone.
local function after_crash(entry, alone)
  local crashes = entry:byte(8)
  if alone or crashes < Const.CRASHES_BEFORE_ALONE then crashes = crashes + 1 end
  return with_flag(entry:sub(1, 7), Flag.DIRTY) .. string.char(crashes) .. entry:sub(9)
end

local function robots_entry(rule, depth)
  return struct.pack('>HHBBBB', depth, rule, Kind.ROBOTS, Flag.UNTRACKED, 0, 0) .. '/robots.txt'
end

-- An entry's place is its sorted-set score, lowest first. Each priority has three bands of ranks:
-- the front, first in first out; scored URLs, on a logarithmic scale; the rest, first in first out.
local PRIORITY_SPAN, SCORED, BACK, PER_DOUBLING = 2 ^ 37, 2 ^ 35, 2 ^ 36, 2 ^ 28
local FIRST_PLACE = -Const.ROBOTS_PRIORITY * PRIORITY_SPAN

local function priority_at(place) return -floor(place / PRIORITY_SPAN) end

local function score_at(place)
  local rank = place % PRIORITY_SPAN
  if rank < SCORED or rank >= BACK then return 0 end
  return 2 ^ ((BACK - 1 - rank) / PER_DOUBLING - 64)
end

local function place_for(priority, score, front)
  local rank
  if score > 0 then
    local doublings = max(-63, min(63, math.log(score) / math.log(2)))
    rank = BACK - 1 - floor((doublings + 64) * PER_DOUBLING + 0.5)
  else
    rank = next_sequence() + (front and 0 or BACK)
  end
  return rank - priority * PRIORITY_SPAN
end

local function at_priority(place, priority)
  return place % PRIORITY_SPAN - priority * PRIORITY_SPAN
end
