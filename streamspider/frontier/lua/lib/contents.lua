-- The URL at which each content was first seen. A long URL is stored in pieces, because one value
-- of over 64 bytes would turn its whole bucket into a hash table.
--include Buckets, Memory, Urls
local Contents = {}
local PIECE, STEM_SIZE = 64, 9

local function piece_key(key, index) return index == 0 and key or key .. string.char(index) end

local function stored(key)
  local pieces = {}
  repeat
    local piece = Buckets.get('contents', piece_key(key, #pieces))
    pieces[#pieces + 1] = piece or nil
  until not piece or #piece < PIECE
  return table.concat(pieces)
end

function Contents.owner(key) return Urls.unpack(stored(key)) end

-- Returns the owner, which is the given URL if the content is new.
function Contents.own(key, url)
  local owner = Contents.owner(key)
  if owner ~= '' then return owner end
  if Memory.used() <= Memory.FULL then
    -- A stem's URL is compared with many links, and restore.lua knows a stem by it.
    local value = #key == STEM_SIZE and url or Urls.pack(url)
    for at = 0, #value - 1, PIECE do
      Buckets.set('contents', piece_key(key, at / PIECE), value:sub(at + 1, at + PIECE))
    end
  end
  return url
end

function Contents.forget(key)
  for at = 0, #stored(key) - 1, PIECE do Buckets.delete('contents', piece_key(key, at / PIECE)) end
end

function Contents.disown(key, url)
  if Contents.owner(key) == url then Contents.forget(key) end
end
