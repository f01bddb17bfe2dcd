-- What is known of each origin's robots.txt, and of its tdmrep.json, which is fetched after it.
--include Backoff, Const, Entry, Health, Keys, Ledger, Origins, Partition, Queues, Sites, call, now
local Robots = {}
local state = Partition.state

-- A new purpose has it read again, for its signals and for the pages that only its sitemaps name.
local function has_expired(origin)
  return origin.robots_until <= now or origin.purpose ~= state.purpose
end

function Robots.is_stale(origin)
  return has_expired(origin) or state.tdmrep and not origin.tdmrep_asked
end

-- Has it fetched again before the origin's next URL, unless two fetches in a row have agreed.
function Robots.confirm(origin)
  if origin.robots_changed then origin.robots_until = math.min(origin.robots_until, now) end
end

-- Returns the entry of the file that is due.
-- The origin's URLs wait for it, but not for ever: it may redirect to a host that is never fetched.
function Robots.ask(name, rule, for_page, proxy_rule)
  local origin = Origins.get(name)
  origin.asking = now + Const.HOUR / 6
  Queues.reconsider(name)
  -- Depth 0 says that the origin's pages are crawled, so its sitemaps matter.
  local depth = for_page and 0 or 1
  local payload = proxy_rule and {proxy_rule = {proxy_rule}}
  if has_expired(origin) then return Entry.for_site_file(rule, depth, '/robots.txt', payload) end
  payload = payload or {}
  payload.tdmrep = true
  return Entry.for_site_file(rule, depth, '/.well-known/tdmrep.json', payload)
end

-- Names the two files together. robots_cache.py makes the same from their texts.
function Robots.version(origin)
  local version = origin.robots or ''
  return (origin.tdmrep or '') == '' and version or version .. '+' .. origin.tdmrep
end

local function tdmrep_field(name) return name .. ' tdmrep' end

function Robots.texts(name) return call('HMGET', Keys.robots, name, tdmrep_field(name)) end
function Robots.forget(name) call('HDEL', Keys.robots, name, tdmrep_field(name)) end

local function store(field, text, was_stored)
  if text ~= '' then
    call('HSET', Keys.robots, field, text)
  elseif was_stored then
    call('HDEL', Keys.robots, field)
  end
end

function Robots.restore(name, robots, tdmrep)
  store(name, robots)
  store(tdmrep_field(name), tdmrep)
end

-- UNKNOWN means that the file has been given up on. It is asked for again soon.
local function learn_tdmrep(name, origin, report)
  if report.health == Health.GOOD then
    store(tdmrep_field(name), report.body, origin.tdmrep)
    origin.tdmrep, origin.tdmrep_asked = report.version, true
  elseif report.health == Health.UNKNOWN or origin.tdmrep then
    origin.tdmrep_asked, origin.robots_until = true, math.min(origin.robots_until, now + Const.HOUR)
  end
end

function Robots.learn(report)
  local name, origin = report.origin, Origins.get(report.origin, report.domain)
  origin.asking = nil
  Queues.reconsider(name)
  Backoff.update(name, report.rule, report)
  if report.tdmrep then return learn_tdmrep(name, origin, report) end
  origin.purpose = state.purpose
  if report.health ~= Health.GOOD then
    -- RFC 9309 allows the last copy while the file cannot be reached.
    if origin.robots_until > 0 then origin.robots_until = now + Const.HOUR end
    return
  end
  store(name, report.body, origin.robots)
  origin.robots_changed = report.version ~= '' and report.version ~= origin.robots or nil
  origin.robots, origin.tdmrep_asked = report.version ~= '' and report.version or nil, nil
  if not state.tdmrep then
    store(tdmrep_field(name), '', origin.tdmrep)
    origin.tdmrep = nil
  end
  origin.crawl_delay = report.crawl_delay > 0 and report.crawl_delay or nil
  origin.robots_until = now + report.lifetime
  Ledger.age(origin)
  if origin.crawl_delay then Sites.get(Sites.host(name)).ended = now end
end
