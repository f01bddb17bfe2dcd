-- Makes Redis agree with a worker about what it holds, after a lost reply or a failover.
--
-- Keys, of a partition: state, limits, counts, sites, origins, hosts, domains, found, revisits,
--   heads, runnable, ready, held, parked, leases, permits, overflow.
-- Arguments:
--   worker
--   tokens      all that the worker knows of
--   last_token  the last that it asked under; later ones are left alone
--   released    those whose downloads are over
--   channel     wakes the workers, if anything is taken back
-- Result: the tokens under which Redis has nothing; whether more is left to take back.
--include Keys, Leases, Permits, Queues, call
local BATCH = 256
local held, known, lost, taken = {}, {}, {}, 0
for _, hash in ipairs({Keys.leases, Keys.permits}) do
  for _, token in ipairs(call('HKEYS', hash .. args.worker)) do held[tonumber(token)] = true end
end
for _, token in ipairs(args.tokens) do
  known[token] = true
  if not held[token] then lost[#lost + 1] = token end
end
-- A Redis that has lost its last writes may have lost a release.
for _, token in ipairs(args.released) do Permits.revoke(args.worker, token) end
for token in pairs(held) do
  if not known[token] and token <= args.last_token and taken < BATCH then
    Leases.revoke(args.worker, token, false)
    taken = taken + 1
  end
end
return Queues.commit({lost, taken == BATCH}, taken + #args.released > 0 and args.channel)
