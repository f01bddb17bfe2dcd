-- Replaces a session, unless somebody else has changed it.
--
-- Keys, of a catalog: sessions.
-- Arguments:
--   name      of the session
--   expected  what the worker has read; '' for nothing
--   packed    what is to replace that
-- Result: what is stored now.
--include Keys, call
local stored = call('HGET', Keys.sessions, args.name) or ''
if stored ~= args.expected then return stored end
call('HSET', Keys.sessions, args.name, args.packed)
return args.packed
