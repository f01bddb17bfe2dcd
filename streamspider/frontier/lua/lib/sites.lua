--include state
-- Records of sites and origins, read once per script and written back by `save_records`.
-- A site is what limits count on: a registered domain, or "@" and a host.
local sites, origins, stored_sites, stored_origins = {}, {}, {}, {}

local function site_named(name)
  if not sites[name] then
    sites[name], stored_sites[name] = read_packed('sites', name)
    sites[name] = sites[name] or {open = 0, queued = 0, ended = 0, granted = 0}
  end
  return sites[name]
end

local function origin_named(name, domain)
  if not origins[name] then
    origins[name], stored_origins[name] = read_packed('origins', name)
    origins[name] = origins[name]
      or {domain = domain, open = 0, found = 0, revisits = 0, robots_until = 0}
  end
  return origins[name]
end

local function host_site(origin_name)
  return '@' .. (origin_name:match('//(%b[])') or origin_name:match('//([^:]*)'))
end

-- Orders domains for the operator: failing ones, then paused ones, then by errors and by queue.
local function trouble_of(site)
  local errors = site.errors and math.ceil(20 * site.errors / max(site.requests or 1, 1)) or 0
  local standing = site.failing and 2 or site.paused and 1 or 0
  return standing * 10000 + min(errors, 20) * 100 + floor(math.log(site.queued + 1) / math.log(2))
end

local function save_records()
  for name, origin in pairs(origins) do
    local packed = cmsgpack.pack(origin)
    if packed ~= stored_origins[name] then call('HSET', Keys.origins, name, packed) end
  end
  for name, site in pairs(sites) do
    local trouble = name:sub(1, 1) ~= '@' and trouble_of(site) or nil
    if trouble ~= site.trouble then
      site.trouble = trouble
      call('ZADD', Keys.domains, trouble, name)
    end
    local packed = cmsgpack.pack(site)
    if packed ~= stored_sites[name] then call('HSET', Keys.sites, name, packed) end
  end
end
