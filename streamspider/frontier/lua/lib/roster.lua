-- A catalog's workers, each with its last report.
--include Keys, Store, call, clock
local Roster = {}

-- Returns the fields of `Pulse` in catalog.py, and the workers whose reports have expired.
-- A report with far more than its lifetime left was made before the clock stepped back. If its
-- worker is alive, it is about to make another.
function Roster.pulse(lifetime)
  local reports, expired = {}, {}
  for worker, stored in Store.pairs(call('HGETALL', Keys.workers)) do
    local expiry, rest = struct.unpack('>I6', stored)
    if expiry >= clock and expiry <= clock + 2 * lifetime then
      reports[#reports + 1] = stored:sub(rest)
    else
      expired[#expired + 1] = worker
    end
  end
  local crawl = call('HMGET', Keys.crawl, 'version', 'epoch', 'resetting', 'run', 'began')
  local version, epoch = tonumber(crawl[1]) or 0, tonumber(crawl[2]) or 0
  local run, age = tonumber(crawl[4]) or 0, math.max(clock - (tonumber(crawl[5]) or clock), 0)
  return {version, epoch, crawl[3] ~= false, call('HLEN', Keys.examples), reports, run, age}, expired
end
