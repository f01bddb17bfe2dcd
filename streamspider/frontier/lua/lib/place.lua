-- An entry's place is its sorted-set score, lowest first. Each priority has three bands of ranks:
-- the front, first in first out; scored URLs, on a logarithmic scale; the rest, first in first out.
--include Const, Partition
local SPAN, SCORED, BACK, PER_DOUBLING = 2 ^ 37, 2 ^ 35, 2 ^ 36, 2 ^ 28
local Place = {FIRST = -Const.ROBOTS_PRIORITY * SPAN}

function Place.priority(place) return -math.floor(place / SPAN) end
function Place.with_priority(place, priority) return place % SPAN - priority * SPAN end
function Place.is_front(place) return place % SPAN < SCORED end

-- Where the next band begins whose places are at the front if this one is not, and the reverse.
function Place.next_band(place)
  return place - place % SPAN + (Place.is_front(place) and SCORED or SPAN)
end

function Place.last_in_band(priority, front)
  return (front and SCORED or SPAN) - 1 - priority * SPAN
end

function Place.score(place)
  local rank = place % SPAN
  if rank < SCORED or rank >= BACK then return 0 end
  return 2 ^ ((BACK - 1 - rank) / PER_DOUBLING - 64)
end

function Place.new(priority, score, front)
  if score > 0 then
    local doublings = math.max(-63, math.min(63, math.log(score) / math.log(2)))
    return BACK - 1 - math.floor((doublings + 64) * PER_DOUBLING + 0.5) - priority * SPAN
  end
  return Partition.next_sequence() + (front and 0 or BACK) - priority * SPAN
end
