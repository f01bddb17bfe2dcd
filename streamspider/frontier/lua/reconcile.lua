-- Makes Redis agree with a worker about what it holds, after a lost reply or a failover.
-- Arguments: worker, tokens (all that the worker knows of).
-- Result: the tokens under which Redis has nothing.
--include leases
local held, known, lost = {}, {}, {}
for _, hash in ipairs({'leases:', 'permits:'}) do
  for _, token in ipairs(call('HKEYS', prefix .. hash .. args.worker)) do
    held[tonumber(token)] = true
  end
end
for _, token in ipairs(args.tokens) do
  known[token] = true
  if not held[token] then lost[#lost + 1] = token end
end
for token in pairs(held) do
  if not known[token] then take_back(args.worker, token, false) end
end
return commit(lost, args.announce)
