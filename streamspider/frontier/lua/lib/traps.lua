--include sites
-- Each origin counts the fetches that each lineage has wasted. Past a few lineages, further ones
-- share one count. The counts are forgotten daily, with the origin's robots.txt.
local MOST_LINEAGES = 32

local function waste_key(origin, lineage)
  local key = 'l' .. lineage
  if origin.waste[key] or origin.waste.lineages < MOST_LINEAGES then return key end
  return 'others'
end

local function is_cut(origin, lineage)
  return origin.waste and (origin.waste[waste_key(origin, lineage)] or 0) >= Const.TRAP_BUDGET
end

-- Returns true when this uses the lineage's budget up.
local function add_waste(origin, lineage, amount)
  if is_cut(origin, lineage) or amount < 0 and not origin.waste then return false end
  origin.waste = origin.waste or {lineages = 0}
  local key = waste_key(origin, lineage)
  if not origin.waste[key] then origin.waste.lineages = origin.waste.lineages + 1 end
  origin.waste[key] = max((origin.waste[key] or 0) + amount, 0)
  return is_cut(origin, lineage)
end
