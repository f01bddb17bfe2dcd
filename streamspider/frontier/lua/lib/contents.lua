--include tables
-- The URL at which each content was first seen. A long URL is stored in pieces, because one value
-- of over 64 bytes would turn its whole bucket into a hash table.
local PIECE = 64

local function piece_key(key, index) return index == 0 and key or key .. string.char(index) end

local function content_owner(key)
  local pieces = {}
  repeat
    local piece = table_get('contents', piece_key(key, #pieces))
    pieces[#pieces + 1] = piece or nil
  until not piece or #piece < PIECE
  return table.concat(pieces)
end

-- Returns the owner, which is the given URL if the content is new.
local function claim_content(key, url)
  local owner = content_owner(key)
  if owner ~= '' then return owner end
  if memory_used() <= Const.MEMORY_FULL then
    for index = 0, floor((#url - 1) / PIECE) do
      table_set('contents', piece_key(key, index), url:sub(index * PIECE + 1, (index + 1) * PIECE))
    end
  end
  return url
end

local function disown_content(key, url)
  if content_owner(key) == url then
    for index = 0, floor((#url - 1) / PIECE) do table_delete('contents', piece_key(key, index)) end
  end
end
