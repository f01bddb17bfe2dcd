--include health
-- What is known of each origin's robots.txt. The texts are in the hash `robots`.

-- The origin's URLs wait while it is asked for, but not for ever: a redirect may lead to a host
-- that is never fetched. Depth 0 says that the origin's pages are crawled, so its sitemaps matter.
local function start_asking(name, rule, for_page)
  origins[name].asking = now + HOUR / 6
  reconsider(name)
  return robots_entry(rule, for_page and 0 or 1)
end

local function needs_robots(origin) return args.obey_robots and origin.robots_until <= now end

-- The fields are those of `RobotsReport` in entries.py.
local function learn_robots(name, domain, rule, health, error, retry_after, body, version,
                            crawl_delay, lifetime)
  local origin = origin_named(name, domain)
  origin.asking = nil
  reconsider(name)
  report_health(name, rule, health, error, retry_after)
  if health ~= Health.GOOD then
    -- RFC 9309 allows the last copy while the file cannot be reached.
    if origin.robots_until > 0 then origin.robots_until = now + HOUR end
    return
  end
  if body ~= '' then
    call('HSET', Keys.robots, name, body)
  elseif origin.robots then
    call('HDEL', Keys.robots, name)
  end
  origin.robots, origin.robots_until = version ~= '' and version or nil, now + lifetime
  origin.crawl_delay, origin.waste = crawl_delay > 0 and crawl_delay or nil, nil
  if origin.crawl_delay then site_named(host_site(name)).ended = now end
end
