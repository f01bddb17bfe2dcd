-- The sites' records.
--include Condition, Const, Keys, Store, call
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

-- A site with a few closed pages is not blocking us, so the more it has given, the more refusals in
-- a row it takes. Format 1 did not count pages, but a site with many requests has given some.
function Sites.is_blocking(site)
  local is_new = not site.pages and (site.requests or 0) < 20
  return (site.refusals or 0) >= (is_new and 1 or math.max(site.pages or 0, 5))
end

local function condition(site)
  if site.paused then return site.paused == true and Condition.PAUSED or Condition.DOWN end
  if site.failing and not site.answered then return Condition.DOWN end
  if site.refusals and Sites.is_blocking(site) then return Condition.BLOCKING end
  return site.failing and Condition.PARTLY_DOWN or Condition.WELL
end

-- Orders domains for the operator: by condition, then by errors and by queue. census.lua counts them
-- by this too.
function Sites.trouble(site)
  local wrong = (site.errors or 0) + (site.failures or 0)
  local errors = math.ceil(Const.MOST_ERRORS * wrong / math.max(site.requests or 1, 1))
  local doublings = math.floor(math.log(site.queued + 1) / math.log(2))
  return condition(site) * Const.PER_CONDITION + math.min(errors, Const.MOST_ERRORS) * Const.PER_ERROR
    + doublings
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
