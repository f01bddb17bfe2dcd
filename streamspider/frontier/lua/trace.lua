-- Tells on which pages some URLs were found.
--
-- Keys, of a partition: state, seen, contents.
-- Arguments:
--   fingerprints
--   are_referrers  whether they stand for the pages, or for redirects on the way from those
-- Result: for each, a URL or '', and the fingerprint to ask another partition for, or ''.
--no-writes
--include Trail
local found = {}
for i, fingerprint in ipairs(args.fingerprints) do
  found[i] = Trail.trace(fingerprint, args.are_referrers)
end
return found
