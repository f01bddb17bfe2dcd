-- Tells on which pages some URLs were found.
--
-- Keys, of a partition: state, seen, records, contents.
-- Arguments:
--   keys          their fingerprints
--   are_on_trail  whether these are instead referrers, or keys that other traces have ended at
-- Result: for each, a `Trace`.
--no-writes
--include Trail
local found = {}
for i, key in ipairs(args.keys) do found[i] = Trail.trace(key, args.are_on_trail) end
return found
