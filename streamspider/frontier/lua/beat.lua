-- Notes that a worker is alive, or gone, and tells how the crawl stands.
--
-- Keys, of a catalog: crawl, workers, details, examples.
-- Arguments:
--   worker    without a report, it signs off
--   report    for the other workers
--   lifetime  of a report
--   details   for the operator, if there are any
--   age       with its first report, the time since its command was given
-- Result: the fields of `Pulse` in catalog.py.
--include Keys, Roster, call, clock
local REPORTS = 5
local function sign_off(worker)
  call('HDEL', Keys.workers, worker)
  call('HDEL', Keys.details, worker)
end

-- Workers that were started together are of one run, even if the first is done before the last is up.
local function follow_run()
  local version, run, beaten = unpack(call('HMGET', Keys.crawl, 'version', 'run', 'beaten'))
  if not version then return end
  local is_late = beaten and args.age and clock - args.age > tonumber(beaten)
  if not beaten or is_late and #Roster.pulse(args.lifetime)[REPORTS] == 0 then
    call('HSET', Keys.crawl, 'run', math.max((tonumber(run) or 0) + 1, clock), 'began', clock)
  end
  call('HSET', Keys.crawl, 'beaten', clock)
end

follow_run()
if args.report then
  call('HSET', Keys.workers, args.worker, struct.pack('>I6c0', clock + args.lifetime, args.report))
  if args.details then call('HSET', Keys.details, args.worker, args.details) end
else
  sign_off(args.worker)
end
local pulse, expired = Roster.pulse(args.lifetime)
for _, worker in ipairs(expired) do sign_off(worker) end
return pulse
