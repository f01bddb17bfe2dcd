-- Takes URLs off the list of failures, unless they have failed again since.
-- Arguments: failures, each a fingerprint and the time of its failure.
-- Result: nothing.
--include offers
for _, failure in ipairs(args.failures) do
  if tonumber(call('ZSCORE', Keys.failed, failure[1])) == failure[2] then
    forget_failure(failure[1])
  end
end
return cmsgpack.pack({})
