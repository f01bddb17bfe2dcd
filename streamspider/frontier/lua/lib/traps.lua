-- Each origin counts the fetches that each lineage has wasted. Past a few lineages, further ones
-- share one count. The counts are forgotten daily, with the origin's robots.txt.
--include Const
local Traps = {}
local MOST_LINEAGES = 32

local function key_of(waste, lineage)
  local key = 'l' .. lineage
  return (waste[key] or waste.lineages < MOST_LINEAGES) and key or 'others'
end

-- Whether the lineage has used its budget up.
function Traps.is_cut(origin, lineage)
  return origin.waste and (origin.waste[key_of(origin.waste, lineage)] or 0) >= Const.TRAP_BUDGET
end

-- Returns true when this uses the lineage's budget up.
function Traps.add_waste(origin, lineage, amount)
  if Traps.is_cut(origin, lineage) or amount < 0 and not origin.waste then return false end
  origin.waste = origin.waste or {lineages = 0}
  local waste, key = origin.waste, key_of(origin.waste, lineage)
  if not waste[key] then waste.lineages = waste.lineages + 1 end
  waste[key] = math.max((waste[key] or 0) + amount, 0)
  return Traps.is_cut(origin, lineage)
end
