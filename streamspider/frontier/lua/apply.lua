-- Stores a crawl's rules, unless someone else has changed them since they were read.
-- Arguments: expected (the version that was read; 0 for a new crawl), fields, digest.
-- Result: the new version, which is the time; or false.
--include base
local key = Keys.crawl
local version = tonumber(call('HGET', key, 'version')) or 0
if version ~= args.expected or call('HEXISTS', key, 'importing') == 1 then
  return cmsgpack.pack(false)
end
if version == 0 then call('HSET', key, 'epoch', now) end
version = max(version + 1, now)
for field, value in pairs(args.fields) do call('HSET', key, field, value) end
call('HSET', key, 'version', version)
call('ZADD', Keys.history, version, args.digest)
call('ZREMRANGEBYRANK', Keys.history, 0, -1001)
return cmsgpack.pack(version)
