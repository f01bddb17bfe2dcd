-- Reserves a crawl's name for one import, or keeps it reserved. The mark outlasts its time, so
-- that no crawl starts on what an interrupted import has left.
--
-- Keys, of a catalog: crawl.
-- Arguments:
--   holder    names the import
--   lifetime  of the reservation
-- Result: "held", "exists", or "busy" while another import holds it.
--include Keys, call, now
local holder, expiry = unpack(call('HMGET', Keys.crawl, 'importer', 'importing'))
if call('HEXISTS', Keys.crawl, 'format') == 1 then return 'exists' end
if holder and holder ~= args.holder and tonumber(expiry) > now then return 'busy' end
call('HSET', Keys.crawl, 'importer', args.holder, 'importing', now + args.lifetime)
return 'held'
