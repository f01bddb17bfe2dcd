-- Entries whose pattern has spent its `max_domain_pages`. They leave their queues until the next
-- run or the next rules, so that others can pass, but still count toward `max_queued`.
--include Keys, Origins, Queues, Sites, call
local Deferred = {}

local function count(domain, change)
  local site = Sites.get(domain)
  site.deferred = (site.deferred or 0) + change > 0 and (site.deferred or 0) + change or nil
end

function Deferred.add(name, entry, place)
  local domain = Origins.get(name).domain
  count(domain, call('ZADD', Keys.deferred, place, struct.pack('ss', name, domain) .. entry))
  Queues.remove(name, domain, entry)
end

function Deferred.bring_back(member, place)
  local name, domain, rest = struct.unpack('ss', member)
  Queues.push(name, domain, member:sub(rest), place)
  count(domain, -call('ZREM', Keys.deferred, member))
end
