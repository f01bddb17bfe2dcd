--include base
-- A site's window is the times at which its requests ended, newest first, as (time, count) pairs.
-- Ends that lie close together share the latest time: that bounds the size, and can only delay.
local PAIR, PAIR_SIZE, MOST_PAIRS = '>I6I3', 9, 96

-- When fewer than `places` of the ended requests will lie within the last `interval`.
local function window_opens(window, places, interval)
  for at = 1, #window, PAIR_SIZE do
    local time, count = struct.unpack(PAIR, window, at)
    places = places - count
    -- The clock was rounded down, hence one more.
    if places <= 0 or time + interval < now then return time + interval + 1 end
  end
  return 0
end

local function halve_oldest(window)
  local parts = {window:sub(1, MOST_PAIRS / 2 * PAIR_SIZE)}
  for at = #parts[1] + 1, MOST_PAIRS * PAIR_SIZE, 2 * PAIR_SIZE do
    local time, count, _, older = struct.unpack(PAIR .. PAIR, window, at)
    parts[#parts + 1] = struct.pack(PAIR, time, min(count + older, 2 ^ 24 - 1))
  end
  return table.concat(parts)
end

local function window_with_end(window, interval, horizon)
  local size = #window
  while size > 0 and struct.unpack('>I6', window, size - PAIR_SIZE + 1) + horizon < now do
    size = size - PAIR_SIZE
  end
  window = window:sub(1, size)
  if size > 0 then
    local grain, time, count = interval / 64, struct.unpack(PAIR, window)
    if floor(time / grain) >= floor(now / grain) and count < 2 ^ 24 - 1 then
      return struct.pack(PAIR, max(time, now), count + 1) .. window:sub(PAIR_SIZE + 1)
    end
  end
  if size >= MOST_PAIRS * PAIR_SIZE then window = halve_oldest(window) end
  return struct.pack(PAIR, now, 1) .. window
end
