-- Notes that a worker is alive, or gone, and tells how the crawl stands.
--
-- Keys, of a catalog: crawl, workers, details, examples.
-- Arguments, all optional:
--   worker    without a report, it signs off
--   report    for the other workers
--   lifetime  of the report
--   details   for the operator
-- Result: the fields of `Pulse` in catalog.py.
--include Keys, Store, call, now
local function sign_off(worker)
  call('HDEL', Keys.workers, worker)
  call('HDEL', Keys.details, worker)
end

if args.report then
  call('HSET', Keys.workers, args.worker, struct.pack('>I6c0', now + args.lifetime, args.report))
  if args.details then call('HSET', Keys.details, args.worker, args.details) end
elseif args.worker then
  sign_off(args.worker)
end
local reports = {}
for worker, stored in Store.pairs(call('HGETALL', Keys.workers)) do
  local expiry, rest = struct.unpack('>I6', stored)
  if expiry >= now then
    reports[#reports + 1] = stored:sub(rest)
  else
    sign_off(worker)
  end
end
local version, epoch, resetting = unpack(call('HMGET', Keys.crawl, 'version', 'epoch', 'resetting'))
local examples = call('HLEN', Keys.examples)
return {tonumber(version) or 0, tonumber(epoch) or 0, resetting ~= false, examples, reports}
