-- Records what a worker did. Running it twice with the same arguments loses nothing.
-- Arguments: worker, announce, and the fields of `Batch` in batch.py.
-- Result: for each group of offers, two numbers per offer; each content's owner; the tokens of
-- the URLs that ended a trap. Or `version` alone, if the partition has no limits yet.
--include outcomes
--include robots
--include contents
if state.version == 0 then return cmsgpack.pack({version = 0}) end
local reply = {answers = {}, owners = {}, traps = {}}

for _, release in ipairs(args.releases) do free_permit(args.worker, unpack(release)) end
for _, report in ipairs(args.robots) do learn_robots(unpack(report)) end

for index, group in ipairs(args.offers) do
  local source, answers = group[2], {}
  for i, offer in ipairs(group[1]) do
    local reason, settled_for = consider(offer)
    answers[2 * i - 1], answers[2 * i] = reason, settled_for
    if source ~= '' and (reason == Reason.CAP or reason == Reason.MEMORY) then
      await_room(offer, reason, source)
    end
  end
  reply.answers[index] = answers
end

for _, refetch in ipairs(args.refetched) do
  local key, source, stamp = Keys.refetches .. refetch[1], refetch[2], refetch[3]
  -- A newer stamp means that its links were refused again meanwhile.
  if tonumber(call('ZSCORE', key, source)) == stamp then call('ZREM', key, source) end
end

for _, token in ipairs(args.alone) do
  local lease = read_packed('leases:' .. args.worker, token)
  if lease then
    lease[5] = true
    call('HSET', Keys.leases .. args.worker, token, cmsgpack.pack(lease))
  end
end

for _, content in ipairs(args.disowned) do disown_content(unpack(content)) end
for i, content in ipairs(args.contents) do reply.owners[i] = claim_content(unpack(content)) end
for _, skip in ipairs(args.skips) do note_skip(unpack(skip)) end
for name, amount in pairs(args.counts) do tally(name, amount) end

for _, outcome in ipairs(args.outcomes) do
  if conclude(args.worker, unpack(outcome)) then table.insert(reply.traps, outcome[1]) end
end
return commit(reply, args.announce)
