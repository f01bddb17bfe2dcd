-- Takes URLs off the list of failures, unless they have failed again since.
--
-- Keys, of a partition: failures, failed.
-- Arguments:
--   failures  each a fingerprint and the time of its failure
-- Result: nothing.
--include Failures, Keys, Store
for _, failure in ipairs(args.failures) do
  local fingerprint, time = unpack(failure)
  if Store.score(Keys.failed, fingerprint) == time then Failures.forget(fingerprint) end
end
return {}
