-- Runs small commands on the crawl's own keys. As a script, they work on a full Redis too.
--
-- Keys, of a catalog or of the index of crawls: those that the commands name.
-- Arguments:
--   commands  each a name, a key without its prefix, and the other arguments
-- Result: true.
--include Keys, call
local function run(name, key, ...) call(name, Keys.prefix .. key, ...) end
for _, command in ipairs(args.commands) do run(unpack(command)) end
return true
