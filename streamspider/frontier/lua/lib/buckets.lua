-- The maps 'seen', 'records' and 'contents'. Each is a run of small hashes that split one at a time
-- (linear hashing), so they stay compact listpacks at any size.
--include Keys, Partition, call
local Buckets = {MAPS = {'seen', 'records', 'contents'}}
local FIELDS_PER_BUCKET = 80
local state = Partition.state

function Buckets.shape(map)
  state[map] = state[map] or {fields = 0, base = 1, split = 0}
  return state[map]
end

-- A field's first byte is its shard, which a partition's fields have largely in common.
local function index_of(field, buckets) return struct.unpack('>xI4', field) % buckets end

-- A field is mostly written just after it has been read.
local last_map, last_field, last_bucket

local function bucket_of(map, field)
  if field ~= last_field or map ~= last_map then
    local shape = state[map] or Buckets.shape(map)
    local index = index_of(field, 2 * shape.base)
    if index >= shape.base + shape.split then index = index - shape.base end
    -- Lua would write the number as a float, which takes several times longer.
    last_map, last_field, last_bucket = map, field, Keys[map] .. string.format('%d', index)
  end
  return last_bucket
end

local function split(map, shape)
  local old, fields, moved = Keys[map] .. shape.split, {}, {}
  local all = call('HGETALL', old)
  for at = 1, #all, 2 do
    if index_of(all[at], 2 * shape.base) ~= shape.split then
      local count = #fields + 1
      fields[count], moved[2 * count - 1], moved[2 * count] = all[at], all[at], all[at + 1]
    end
  end
  if #fields > 0 then
    call('HSET', Keys[map] .. (shape.base + shape.split), unpack(moved))
    call('HDEL', old, unpack(fields))
  end
  shape.split, last_field = shape.split + 1, nil
  if shape.split == shape.base then shape.base, shape.split = 2 * shape.base, 0 end
end

function Buckets.get(map, field) return call('HGET', bucket_of(map, field), field) end

function Buckets.set(map, field, value)
  local shape = state[map] or Buckets.shape(map)
  shape.fields = shape.fields + call('HSET', bucket_of(map, field), field, value)
  if shape.fields > FIELDS_PER_BUCKET * (shape.base + shape.split) then split(map, shape) end
end

function Buckets.delete(map, field)
  local shape = Buckets.shape(map)
  shape.fields = shape.fields - call('HDEL', bucket_of(map, field), field)
end
