-- The list of failed URLs, for the operator to read and to retry.
--include Keys, Store, call
local Failures = {}
local DOMAIN, REASON, TIME = 2, 5, 7

local function lists_of(failure)
  return {Keys.failed, Keys.failed_of .. failure[DOMAIN], Keys.failed_of .. '#' .. failure[REASON]}
end

function Failures.forget(fingerprint)
  local failure = Store.get(Keys.failures, fingerprint)
  if not failure then return end
  for _, list in ipairs(lists_of(failure)) do call('ZREM', list, fingerprint) end
  call('HDEL', Keys.failures, fingerprint)
end

function Failures.add(fingerprint, failure)
  Failures.forget(fingerprint)
  Store.set(Keys.failures, fingerprint, failure)
  for _, list in ipairs(lists_of(failure)) do call('ZADD', list, failure[TIME], fingerprint) end
end
