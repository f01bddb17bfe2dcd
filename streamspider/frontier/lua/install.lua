-- Gives the partition the limits of newer rules.
-- Arguments: version, continuous, limits (pairs of a rule's number and its limits).
-- Result: whether they were newer.
--include state
if args.version <= state.version then return cmsgpack.pack(false) end
call('UNLINK', Keys.limits)
state.version, state.continuous = args.version, args.continuous
state.horizon, state.longest, state.per_host = 0, 0, false
for _, pair in ipairs(args.limits) do
  local limits = pair[2]
  call('HSET', Keys.limits, pair[1], cmsgpack.pack(limits))
  state.per_host = state.per_host or limits.per_host
  state.longest = max(state.longest, limits.interval)
  if limits.limitation >= 0 then state.horizon = max(state.horizon, limits.interval) end
end
save_state()
return cmsgpack.pack(true)
