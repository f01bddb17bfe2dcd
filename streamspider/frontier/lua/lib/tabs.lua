-- The room in one worker's browser, and the origins that wait for some.
--include BrowserRoom, Keys, Origins, Queues, Sites, Store, call, now
local Tabs = {has_passed = false}
local BATCH, PAUSE = 16, 50
local room

-- Takes the `browser` of claim.lua.
function Tabs.begin(row) room = BrowserRoom(row) end

function Tabs.has_room(domain, parallelism)
  return room.pages > 0 and (room.held[domain] or 0) < math.min(parallelism + 1, room.most_each)
end

function Tabs.take(domain)
  room.pages, room.held[domain] = room.pages - 1, (room.held[domain] or 0) + 1
end

-- Until a worker has room for them, only the origin's other entries are served.
function Tabs.pass_over(name, parallelism)
  local origin = Origins.get(name)
  origin.unrendered, Sites.get(origin.domain).waiter, Tabs.has_passed = parallelism, name, true
  call('ZADD', Keys.unrendered, now, name)
  Queues.reconsider(name)
end

-- Lets origins back in that this worker has room for. Returns when to look at the others.
function Tabs.call_waiting()
  local names = room.pages > 0 and call('ZRANGE', Keys.unrendered, 0, BATCH - 1) or {}
  for _, name in ipairs(names) do
    local origin = Store.get(Keys.origins, name)
    if origin and origin.unrendered and not Tabs.has_room(origin.domain, origin.unrendered) then
      call('ZADD', Keys.unrendered, now, name)
    else
      Queues.serve_whole(name)
    end
  end
  return #names == BATCH and now + PAUSE or nil
end
