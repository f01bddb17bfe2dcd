-- Reads on through the domains, the most troubled first and by name among equals. It writes nothing.
-- Arguments: containing (text that a name must hold), most, cursor (from the call before, if any).
-- Result: found (names with their trouble), and cursor unless every domain has been looked at.
--include base
local NAMES_AT_ONCE, COST_OF_LEVEL = 2000, 20
local key, found, budget = Keys.domains, {}, NAMES_AT_ONCE
-- A level is the domains of one trouble, which is a whole number.
local level, passed, last = unpack(args.cursor or {2 ^ 31, 0})

-- Domains move between calls, and a name keeps the place better than a count does.
if last and tonumber(call('ZSCORE', key, last)) == level then
  passed = call('ZRANK', key, last) + 1 - call('ZCOUNT', key, '-inf', level - 1)
end
while budget > 0 and #found < args.most do
  local count = min(call('ZCOUNT', key, level, level) - passed, budget)
  if count > 0 then
    local first = call('ZCOUNT', key, '-inf', level - 1) + passed
    for _, name in ipairs(call('ZRANGE', key, first, first + count - 1)) do
      if #found < args.most and name:find(args.containing, 1, true) then
        found[#found + 1] = {name, level}
      end
      last = name
    end
    passed, budget = passed + count, budget - count
  else
    local below = call('ZREVRANGEBYSCORE', key, level - 1, '-inf', 'WITHSCORES', 'LIMIT', 0, 1)
    if not below[1] then return cmsgpack.pack({found = found}) end
    level, passed, last, budget = tonumber(below[2]), 0, nil, budget - COST_OF_LEVEL
  end
end
return cmsgpack.pack({found = found, cursor = {level, passed, last}})
