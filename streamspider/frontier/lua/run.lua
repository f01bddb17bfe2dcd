-- Numbers the runs of another project's spider.
-- Arguments: ended, the number of a run that has finished; without it, a worker is starting.
-- Result: the current run. It moves on when a worker starts after the last one has finished.
--include base
local key = Keys.run
local number = tonumber(call('HGET', key, 'number') or 0)
if args.ended then
  if args.ended == number then call('HSET', key, 'ended', 1) end
elseif call('HDEL', key, 'ended') == 1 then
  number = call('HINCRBY', key, 'number', 1)
  call('UNLINK', Keys.cookies)
end
return cmsgpack.pack(number)
