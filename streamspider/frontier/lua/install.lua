-- Gives the partition the limits of newer rules.
--
-- Keys, of a partition: state, limits.
-- Arguments:
--   version     of the rules
--   continuous  whether their mode is `continuous`
--   switches    stands for the defaults that have links or pages skipped
--   purpose     the crawl's, if it has one
--   tdmrep      whether that calls for each origin's tdmrep.json
--   address_parallelism, max_pages
--   limits      each a rule's number and its limits
-- Result: whether they were newer.
--include Keys, Partition, Store, call, now
local state = Partition.state
if args.version <= state.version then return false end
call('UNLINK', Keys.limits)
local counted_hosts = state.per_host or state.version == 0
state.version, state.continuous = args.version, args.continuous
state.applied = state.clock.time > state.clock.real and now or nil
state.purpose, state.tdmrep = args.purpose, args.tdmrep or nil
if state.switches and state.switches ~= args.switches then
  state.switched = state.applied or args.version
end
state.switches, state.horizon, state.longest, state.per_host = args.switches, 0, 0, false
state.address_parallelism = args.address_parallelism > 0 and args.address_parallelism or nil
state.max_pages = args.max_pages > 0 and args.max_pages or nil
state.paced, state.varied, state.renders, state.defers = nil, nil, nil, nil
for _, pair in ipairs(args.limits) do
  local rule, limits = unpack(pair)
  Store.set(Keys.limits, rule, limits)
  state.per_host = state.per_host or limits.per_host
  state.paced = state.paced or limits.delay_factor > 0 or nil
  state.renders = state.renders or limits.render and true or nil
  state.defers = state.defers or limits.account > 0 or nil
  state.longest = math.max(state.longest, limits.interval)
  if limits.limitation >= 0 then state.horizon = math.max(state.horizon, limits.interval) end
  for _, key in ipairs({'parallelism', 'limitation', 'interval', 'delay', 'delay_factor'}) do
    state.varied = state.varied or limits[key] ~= args.limits[1][2][key] or nil
  end
end
if state.per_host and not counted_hosts then state.hosts_since = now end
Partition.save()
return true
