-- Which entries need a browser, and what rendering has found on each origin.
--include Entry, Kind, Origins, Partition, call
local Browser = {}
local LOOKED_AT = 128  -- at each end of a queue
local SAMPLE, SAMPLE_SIZE, MOST_SCORES = '>I4BB', 6, 64
local MARK = '\166render\195'  -- `render = true` in a payload

-- `Lease.needs_browser` is the twin.
function Browser.is_needed(entry)
  if not Partition.state.renders or Entry.kind(entry) ~= Kind.PAGE then return false end
  local render = Partition.limits(Entry.rule(entry)).render
  return render == true or render == 'auto' and entry:find(MARK, 9, true) ~= nil
end

-- An entry that needs none, and its place. New ones arrive at the back.
function Browser.first_plain(queue)
  for _, from in ipairs({0, -LOOKED_AT}) do
    local found = call('ZRANGE', queue, from, from + LOOKED_AT - 1, 'WITHSCORES')
    for at = 1, #found, 2 do
      if not Browser.is_needed(found[at]) then return found[at], tonumber(found[at + 1]) end
    end
    if #found < 2 * LOOKED_AT then return end
  end
end

-- Moves the shape, or the template, to the front, so that the one unused for longest is forgotten.
function Browser.note_sample(name, shape, gain)
  local origin, gains, in_vain = Origins.get(name), 0, 0
  local samples = origin.samples or ''
  for at = 1, #samples, SAMPLE_SIZE do
    local id, its_gains, its_run = struct.unpack(SAMPLE, samples, at)
    if id == shape then
      gains, in_vain = its_gains, its_run
      samples = samples:sub(1, at - 1) .. samples:sub(at + SAMPLE_SIZE)
      break
    end
  end
  in_vain = gain > 0 and 0 or math.min(in_vain + 1, 255)
  origin.samples = struct.pack(SAMPLE, shape, math.min(gains + gain, 255), in_vain)
    .. samples:sub(1, (MOST_SCORES - 1) * SAMPLE_SIZE)
end
