-- The list of failed URLs, for the operator to read and to retry.
--include Keys, Store, call
local Failures = {}
local TIME = 7

function Failures.add(fingerprint, failure)
  Store.set(Keys.failures, fingerprint, failure)
  call('ZADD', Keys.failed, failure[TIME], fingerprint)
end

function Failures.forget(fingerprint)
  call('ZREM', Keys.failed, fingerprint)
  call('HDEL', Keys.failures, fingerprint)
end
