--include base
-- A partition's own variables, its counters, and its copy of each rule's limits.
local stored_state = call('GET', Keys.state)
local state = stored_state and cmsgpack.unpack(stored_state)
  or {version = 0, sequence = 0, changes = 0, queued = 0, horizon = 0, longest = 0}
local tallies, known_limits = {}, {}

local function tally(name, amount)
  tallies[name] = (tallies[name] or 0) + (amount or 1)
end

local function next_sequence()
  state.sequence = (state.sequence + 1) % 2 ^ 35
  return state.sequence
end

-- A rule that has been removed counts as the defaults, until a worker matches the URL again.
local function limits_of(rule)
  if not known_limits[rule] then
    known_limits[rule] = read_packed('limits', rule) or read_packed('limits', 0)
  end
  return known_limits[rule]
end

local function save_state()
  for name, amount in pairs(tallies) do call('HINCRBY', Keys.counts, name, amount) end
  local packed = cmsgpack.pack(state)
  if packed ~= stored_state then call('SET', Keys.state, packed) end
end

local memory_share
local function memory_used()
  if not memory_share then
    local info = redis.pcall('INFO', 'memory')
    local limit = type(info) == 'string' and tonumber(info:match('\nmaxmemory:(%d+)')) or 0
    memory_share = limit > 0 and info:match('used_memory:(%d+)') / limit or 0
  end
  return memory_share
end
