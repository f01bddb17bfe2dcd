-- Tells at which URLs contents were first seen.
--
-- Keys, of a partition: state, contents.
-- Arguments:
--   keys  each a content's
-- Result: for each, the URL or ''.
--no-writes
--include Contents
local owners = {}
for i, key in ipairs(args.keys) do owners[i] = Contents.owner(key) end
return owners
