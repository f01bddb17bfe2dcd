-- Reclaims a little of what is no longer needed: expired URLs in the seen set, and origins and
-- sites that have been idle for `idle`. Workers share the work, as each call goes on from the last.
-- Arguments: idle, pause (do nothing if the last call was more recent).
-- Result: how many things it reclaimed.
--include health
--include seen
local BUCKETS, RECORDS = 20, 100
local sweep, reclaimed = state.sweep or {time = 0, bucket = 0, origins = '0', sites = '0'}, 0
if state.version == 0 or now - sweep.time < args.pause then return cmsgpack.pack(0) end
state.sweep, sweep.time = sweep, now

local shape = shape_of('seen')
for _ = 1, min(BUCKETS, shape.base + shape.split) do
  sweep.bucket = (sweep.bucket + 1) % (shape.base + shape.split)
  local all = call('HGETALL', bucket_key('seen', sweep.bucket))
  for i = 1, #all, 2 do
    local reason, entry_start, time = struct.unpack(SEEN_LAYOUT, all[i + 1])
    local expire = limits_of(rule_of(entry_start)).expire
    if reason >= Reason.FETCHED and expire >= 0 and time + max(expire, args.idle) < now then
      table_delete('seen', all[i])
      reclaimed = reclaimed + 1
    end
  end
end

local function scan(hash, is_idle, reclaim)
  local found = call('HSCAN', prefix .. hash, sweep[hash], 'COUNT', RECORDS)
  sweep[hash] = found[1]
  for i = 1, #found[2], 2 do
    local name, record = found[2][i], cmsgpack.unpack(found[2][i + 1])
    if record.open == 0 and (record.hold or 0) < now and is_idle(name, record) then
      call('HDEL', prefix .. hash, name)
      reclaim(name, record)
      reclaimed = reclaimed + 1
    end
  end
end

scan('sites', function(name, site)
  local window = site.window and state.longest or 0
  return site.queued == 0 and not (site.paused or site.overrides or site.overflow)
    and site.ended + max(args.idle, window) < now and call('EXISTS', Keys.heads .. name) == 0
end, function(name)
  call('ZREM', Keys.domains, name)
  call('UNLINK', Keys.hosts .. name)
end)

scan('origins', function(_, origin)
  return origin.found + origin.revisits == 0 and (origin.asking or 0) < now
    and origin.robots_until - DAY + args.idle < now
end, function(name, origin)
  call('HDEL', Keys.robots, name)
  if origin.backoffs then set_failing(origin, false) end
end)
return commit(reclaimed)
