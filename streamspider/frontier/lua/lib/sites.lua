-- The sites' records.
--include Keys, Store, call
local Sites = Store.cache(Keys.sites, function()
  return {open = 0, queued = 0, ended = 0, granted = 0}
end)

-- The name of the site that is an origin's host alone.
function Sites.host(origin_name)
  return '@' .. (origin_name:match('//(%b[])') or origin_name:match('//([^:]*)'))
end

-- How many found URLs a domain has waiting. Revisits never drain, so `max_queued` leaves them out.
function Sites.backlog(site) return site.queued - (site.revisits or 0) + (site.deferred or 0) end

-- Whether a domain that refused links has drained enough for their pages to be refetched.
function Sites.has_room(site) return site.overflow and Sites.backlog(site) <= site.overflow end

-- Orders domains for the operator: failing ones, then paused ones, then by errors and by queue.
function Sites.trouble(site)
  local standing = site.failing and 2 or site.paused and 1 or 0
  local errors = site.errors and math.ceil(20 * site.errors / math.max(site.requests or 1, 1)) or 0
  local doublings = math.floor(math.log(site.queued + 1) / math.log(2))
  return standing * 10000 + math.min(errors, 20) * 100 + doublings
end

function Sites.rank_domains()
  for name, site in pairs(Sites.loaded) do
    local trouble = name:sub(1, 1) ~= '@' and Sites.trouble(site) or nil
    if trouble ~= site.trouble then
      site.trouble = trouble
      call('ZADD', Keys.domains, trouble, name)
    end
  end
end
