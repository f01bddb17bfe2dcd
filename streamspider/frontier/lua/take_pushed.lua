-- Leases a batch of what users pushed to a list, a set or a sorted set. KEYS[1] is that key.
-- Arguments: taken (the hash of leased batches, in the same slot), id (for a new batch), most, lease.
-- Result: id and items, of a new batch or of one whose lease is over; how many batches were leased
-- already; the type of the key.
--include base
local id, items
local kind, taken = call('TYPE', prefix).ok, call('HGETALL', args.taken)
for i = 1, #taken, 2 do
  local batch = cmsgpack.unpack(taken[i + 1])
  if batch[1] < now then id, items = taken[i], batch[2] end
end

if not id then
  id, items = args.id, {}
  if kind == 'list' then
    items = call('LPOP', prefix, args.most)
  elseif kind == 'set' then
    items = call('SPOP', prefix, args.most)
  elseif kind == 'zset' then
    local scored = call('ZPOPMAX', prefix, args.most)
    for i = 1, #scored, 2 do items[#items + 1] = scored[i] end
  end
end
if #items > 0 then call('HSET', args.taken, id, cmsgpack.pack({now + args.lease, items})) end
return cmsgpack.pack({id, items, #taken / 2, kind})
