--include permits
-- A lease is a claimed URL. leases:WORKER maps its token to its origin, domain, entry and place,
-- and to whether the worker is trying it alone.

local function take_lease(worker, token, name, entry, place)
  local lease = cmsgpack.pack({name, origins[name].domain, entry, place, false})
  call('HSET', Keys.leases .. worker, token, lease)
  state.changes = state.changes + 1
end

-- Takes back whatever the worker holds under the token. Its request may have been sent.
local function take_back(worker, token, crashed)
  free_permit(worker, token, Health.UNKNOWN, 0, '', -1)
  local lease = read_packed('leases:' .. worker, token)
  if lease then
    call('HDEL', Keys.leases .. worker, token)
    local name, domain, entry, place, alone = unpack(lease)
    push(name, domain, crashed and after_crash(entry, alone) or with_flag(entry, Flag.DIRTY), place)
  end
end

local function reap(worker, most)
  for _, hash in ipairs({'leases:', 'permits:'}) do
    local tokens = call('HRANDFIELD', prefix .. hash .. worker, most)
    for _, token in ipairs(tokens) do take_back(worker, token, true) end
    if #tokens == most then return end
  end
  call('ZREM', Keys.holders, worker)
end
