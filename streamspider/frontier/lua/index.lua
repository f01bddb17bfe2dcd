-- Lists failed URLs by their domain and their reason, which format 1 did not.
--
-- Keys, of a partition: failures, failed, failed_of.
-- Arguments:
--   fingerprints
-- Result: true.
--include Failures, Keys, Store
for _, fingerprint in ipairs(args.fingerprints) do
  local failure = Store.get(Keys.failures, fingerprint)
  if failure then Failures.add(fingerprint, failure) end
end
return true
