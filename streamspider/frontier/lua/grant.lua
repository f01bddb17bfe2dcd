-- Stores what each partition has been granted of `max_pages`, unless somebody has changed that.
--
-- Keys, of a catalog: crawl.
-- Arguments:
--   expected  what the worker has read; '' for nothing
--   grants    what is to replace that
-- Result: whether it did.
--include Keys, call
if (call('HGET', Keys.crawl, 'grants') or '') ~= args.expected then return false end
call('HSET', Keys.crawl, 'grants', args.grants)
return true
