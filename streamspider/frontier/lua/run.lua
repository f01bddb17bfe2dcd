-- Numbers the runs of another project's spider.
--
-- Keys, of a catalog: run, cookies.
-- Arguments:
--   ended  the number of a run that has finished; without it, a worker is starting
-- Result: the current run. It moves on when a worker starts after the last one has finished.
--include Keys, call
local number = tonumber(call('HGET', Keys.run, 'number') or 0)
if args.ended then
  if args.ended == number then call('HSET', Keys.run, 'ended', 1) end
elseif call('HDEL', Keys.run, 'ended') == 1 then
  number = call('HINCRBY', Keys.run, 'number', 1)
  call('UNLINK', Keys.cookies)
end
return number
