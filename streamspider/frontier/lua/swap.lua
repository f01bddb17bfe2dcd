-- Replaces a session, unless somebody else has changed it.
--
-- Keys, of a catalog: sessions.
-- Arguments:
--   name      of the session
--   expected  what the worker has read; '' for nothing
--   time      the worker's
--   packed    what is to replace that
-- Result: what is stored now.
--include Keys, Store, call
local EXPIRES = 7  -- the field of `Session`
local stored = call('HGET', Keys.sessions, args.name) or ''
if stored ~= args.expected then return stored end
-- Each new session clears some old ones away, so that they cannot pile up.
local others = stored == '' and call('HRANDFIELD', Keys.sessions, 4, 'WITHVALUES') or {}
for name, packed in Store.pairs(others) do
  local expires = cmsgpack.unpack(packed)[EXPIRES]
  if expires > 0 and expires < args.time then call('HDEL', Keys.sessions, name) end
end
call('HSET', Keys.sessions, args.name, args.packed)
return args.packed
