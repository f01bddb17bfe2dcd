-- Notes that a worker is alive, or gone, and tells how the crawl stands.
-- Arguments: optionally worker, with report and lifetime, or with neither to sign off; details.
-- Result: the fields of `Pulse` in catalog.py.
--include base
local roster, reports = Keys.workers, {}
local function sign_off(worker)
  call('HDEL', roster, worker)
  call('HDEL', Keys.details, worker)
end

if args.report then
  call('HSET', roster, args.worker, struct.pack('>I6', now + args.lifetime) .. args.report)
  if args.details then call('HSET', Keys.details, args.worker, args.details) end
elseif args.worker then
  sign_off(args.worker)
end
local all = call('HGETALL', roster)
for i = 1, #all, 2 do
  if struct.unpack('>I6', all[i + 1]) >= now then
    reports[#reports + 1] = all[i + 1]:sub(7)
  else
    sign_off(all[i])
  end
end
local crawl = call('HMGET', Keys.crawl, 'version', 'epoch', 'resetting')
return cmsgpack.pack({
  tonumber(crawl[1]) or 0, tonumber(crawl[2]) or 0, crawl[3] and true or false,
  call('HLEN', Keys.examples), reports,
})
