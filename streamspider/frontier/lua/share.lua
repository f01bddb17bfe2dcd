-- Tells the partition which run it is in, and its share of `max_pages`. budget.py says how that is
-- shared out. Running it twice with the same arguments loses nothing.
--
-- Keys, of a partition: state, runnable, denied.
-- Arguments:
--   run        its number. An earlier one changes nothing.
--   granted    all that the partition has been granted in it
--   give_back  the part of its balance to return, from 0 to 1
--   channel    wakes the workers, if it can go on now
-- Result: all that it has returned in this run, whether it has work and no balance, and whether
-- the run is new to it.
--include Budget, Keys, Partition
local state, was_open = Partition.state, Budget.is_open()
local is_new = args.run > state.run.number
if is_new then state.run = {number = args.run, granted = 0, returned = 0, spent = 0} end
local run = state.run
if args.run == run.number and state.max_pages then
  run.granted = math.max(run.granted, args.granted)
  local balance = Budget.balance()
  -- It is overdrawn if the limit came during the run. The others then get that much less.
  run.returned = run.returned + (balance < 0 and balance or math.ceil(balance * args.give_back))
end
Partition.save()
if Budget.is_open() and not was_open then redis.pcall('PUBLISH', args.channel, Keys.prefix) end
return {run.returned, Budget.is_short(), is_new}
