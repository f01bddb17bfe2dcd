-- Forgets one batch of the partition's URLs. Sites keep their windows, pauses and overrides.
-- Workers must not use the partition until it returns true.
-- Arguments: everything (drop those too, and the rules' limits).
-- Result: true when nothing is left.
--include sites
--include tables
local function drop(keys)
  for key in keys:gmatch('%S+') do call('UNLINK', prefix .. key) end
end
local function more()
  save_state()
  return cmsgpack.pack(false)
end

for _, name in ipairs({'seen', 'records', 'contents'}) do
  local shape = state[name]
  if shape then
    shape.left = shape.left or shape.base + shape.split
    for _ = 1, min(shape.left, 1000) do
      shape.left = shape.left - 1
      call('UNLINK', bucket_key(name, shape.left))
    end
    if shape.left == 0 then state[name] = nil end
    return more()
  end
end

local names = call('HRANDFIELD', Keys.origins, 300)
for _, name in ipairs(names) do
  local origin = read_packed('origins', name)
  call('UNLINK', Keys.found .. name, Keys.revisits .. name)
  if origin.site then call('UNLINK', Keys.heads .. origin.site) end
  call('HDEL', Keys.origins, name)
end
if #names > 0 then return more() end

local scan = call('HSCAN', Keys.sites, state.wiping or '0', 'COUNT', 300)
for i = 1, #scan[2], 2 do
  local name, site = scan[2][i], cmsgpack.unpack(scan[2][i + 1])
  call('UNLINK', Keys.hosts .. name, Keys.refetches .. name)
  local kept = {
    open = 0, queued = 0, ended = site.ended, granted = site.granted, window = site.window,
    hold = site.hold, paused = site.paused, overrides = site.overrides,
  }
  if kept.paused or kept.overrides then
    kept.trouble = trouble_of(kept)
    call('ZADD', Keys.domains, kept.trouble, name)
  else
    call('ZREM', Keys.domains, name)
  end
  call('HSET', Keys.sites, name, cmsgpack.pack(kept))
end
state.wiping = scan[1] ~= '0' and scan[1] or nil
if state.wiping then return more() end

for _, worker in ipairs(call('ZRANGE', Keys.holders, 0, -1)) do
  drop('leases:' .. worker)
  drop('permits:' .. worker)
end
drop('holders runnable ready held parked retry later overflow overflow:')
drop('robots skips failed failures counts')
state.queued, state.sweep, state.changes = 0, nil, state.changes + 1
save_state()
if args.everything then drop('sites domains limits state') end
return cmsgpack.pack(true)
