-- Makes Redis agree with a worker about what it holds, after a lost reply or a failover.
-- Arguments: worker, tokens (all that the worker knows of), last_token (the last it asked under),
-- released (those whose downloads are over).
-- Result: the tokens under which Redis has nothing; whether more is left to take back.
--include leases
local BATCH, released = 256, args.released
local held, known, lost, taken = {}, {}, {}, 0
for _, hash in ipairs({'leases:', 'permits:'}) do
  for _, token in ipairs(call('HKEYS', prefix .. hash .. args.worker)) do
    held[tonumber(token)] = true
  end
end
for _, token in ipairs(args.tokens) do
  known[token] = true
  if not held[token] then lost[#lost + 1] = token end
end
-- A Redis that has lost its last writes may have lost a release.
for _, token in ipairs(released) do
  free_permit(args.worker, token, Health.UNKNOWN, 0, '', -1)
end
for token in pairs(held) do
  if not known[token] and token <= args.last_token and taken < BATCH then
    take_back(args.worker, token, false)
    taken = taken + 1
  end
end
return commit({lost, taken == BATCH}, taken + #released > 0)
