-- Reserves a crawl's name for one import, or keeps it reserved. The mark outlasts its time, so
-- that no crawl starts on what an interrupted import has left.
-- Arguments: holder, lifetime.
-- Result: "held", "exists", or "busy" while another import holds it.
--include base
local key = Keys.crawl
local format, holder, expiry = unpack(call('HMGET', key, 'format', 'importer', 'importing'))
if format then return cmsgpack.pack('exists') end
if holder and holder ~= args.holder and tonumber(expiry) > now then return cmsgpack.pack('busy') end
call('HSET', key, 'importer', args.holder, 'importing', now + args.lifetime)
return cmsgpack.pack('held')
