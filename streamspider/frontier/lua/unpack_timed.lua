-- Reads timed members for Python, so that only one language has to know how URLs are packed.
--
-- Keys, of a partition: state.
-- Arguments:
--   members  of `retry` or `later`
-- Result: for each, itself, its origin and its entry.
--no-writes
--include Timed
local found = {}
for i, member in ipairs(args.members) do
  local url = Timed.unpack(member)
  found[i] = {member, url.origin, url.entry}
end
return found
