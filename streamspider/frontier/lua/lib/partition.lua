-- A partition's state, its counts, and its copy of each rule's limits.
--include Keys, Store, call
local stored, counts, limits = call('GET', Keys.state), {}, {}
local state = stored and cmsgpack.unpack(stored)
  or {version = 0, sequence = 0, changes = 0, queued = 0, horizon = 0, longest = 0}
local Partition = {state = state}

function Partition.count(name, amount) counts[name] = (counts[name] or 0) + (amount or 1) end

-- Whatever moves a URL must call this, or the crawl could pass for finished.
function Partition.note_change() state.changes = state.changes + 1 end

function Partition.next_sequence()
  state.sequence = (state.sequence + 1) % 2 ^ 35
  return state.sequence
end

-- A rule that has been removed counts as the defaults, until a worker matches the URL again.
function Partition.limits(rule, overrides)
  limits[rule] = limits[rule] or Store.get(Keys.limits, rule) or Store.get(Keys.limits, 0)
  if not overrides then return limits[rule] end
  local merged = {}
  for key, value in pairs(limits[rule]) do merged[key] = overrides[key] or value end
  return merged
end

function Partition.save()
  for name, amount in pairs(counts) do call('HINCRBY', Keys.counts, name, amount) end
  local packed = cmsgpack.pack(state)
  if packed ~= stored then call('SET', Keys.state, packed) end
end
