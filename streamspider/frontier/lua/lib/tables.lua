--include state
-- Tables keyed by fingerprint: `seen`, `records` and `contents`. Each is a run of small hashes that
-- split one at a time (linear hashing), so they stay compact listpacks at any size.
local FIELDS_PER_BUCKET = 80

local function shape_of(name)
  state[name] = state[name] or {fields = 0, base = 1, split = 0}
  return state[name]
end

local function bucket_key(name, index) return prefix .. name .. ':' .. index end

local function bucket_of(name, field)
  local shape, hash = shape_of(name), struct.unpack('>I4', field, 2)
  local index = hash % shape.base
  return bucket_key(name, index < shape.split and hash % (2 * shape.base) or index)
end

local function split_bucket(name, shape)
  local old, fields, moved = bucket_key(name, shape.split), {}, {}
  local all = call('HGETALL', old)
  for i = 1, #all, 2 do
    if struct.unpack('>I4', all[i], 2) % (2 * shape.base) ~= shape.split then
      fields[#fields + 1] = all[i]
      moved[#moved + 1] = all[i]
      moved[#moved + 1] = all[i + 1]
    end
  end
  if #fields > 0 then
    call('HSET', bucket_key(name, shape.base + shape.split), unpack(moved))
    call('HDEL', old, unpack(fields))
  end
  shape.split = shape.split + 1
  if shape.split == shape.base then shape.base, shape.split = 2 * shape.base, 0 end
end

local function table_get(name, field) return call('HGET', bucket_of(name, field), field) end

local function table_set(name, field, value)
  local shape = shape_of(name)
  shape.fields = shape.fields + call('HSET', bucket_of(name, field), field, value)
  if shape.fields > FIELDS_PER_BUCKET * (shape.base + shape.split) then
    split_bucket(name, shape)
  end
end

local function table_delete(name, field)
  local shape = shape_of(name)
  shape.fields = shape.fields - call('HDEL', bucket_of(name, field), field)
end
