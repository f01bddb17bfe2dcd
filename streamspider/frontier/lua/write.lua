-- Runs small commands on the crawl's own keys. As a script, they work on a full Redis too.
-- Arguments: commands, each a name, a key without its prefix, and the other arguments.
--include base
for _, command in ipairs(args.commands) do
  call(command[1], prefix .. command[2], unpack(command, 3))
end
return cmsgpack.pack(true)
