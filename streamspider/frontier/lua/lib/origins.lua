-- The origins' records. `Origins.get(name, domain)` needs the domain only if the origin may be new.
--include Keys, Store
local Origins = Store.cache(Keys.origins, function(domain)
  return {domain = domain, open = 0, found = 0, revisits = 0, robots_until = 0}
end)
