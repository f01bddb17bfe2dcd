-- Gives the robots.txt of some origins, where it need not be fetched again.
--
-- Keys, of a partition: state, origins, robots.
-- Arguments:
--   origins
-- Result: for each its text, or ''.
--no-writes
--include Origins, Robots
local texts = {}
for i, name in ipairs(args.origins) do
  texts[i] = not Robots.is_stale(Origins.get(name)) and Robots.texts(name)[1] or ''
end
return texts
