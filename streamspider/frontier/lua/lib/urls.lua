-- URLs in about two thirds of their length. Each symbol takes six bits, and stands for a scheme, a
-- usual ending or a usual character. Any other character takes two symbols.
-- These lists are part of the stored format, so nothing in them may ever move.
local Urls = {}
local USUAL = 'abcdefghijklmnopqrstuvwxyz0123456789/-._?=&%ABCDEF'
local RARE = 'GHIJKLMNOPQRSTUVWXYZ !"#$\'()*+,:;<>@[\\]^`{|}~'
local ENDINGS = {'.com/', '.org/', '.net/', '.cn/', '.html', '.htm', '.php', '.com'}
local SCHEMES = {'https://www.', 'http://www.', 'https://', 'http://'}
-- The symbols are: 0 for padding, USUAL, the one that goes before a rare one, ENDINGS, SCHEMES.
-- So a packed URL starts with a byte that no ASCII text has.
local BEFORE_RARE, LAST_ENDING, LEAST_FIRST_BYTE = 51, 59, 240
local MARK = 128 -- while a URL is being packed, this plus a symbol stands for that symbol
local byte, char, symbol_of, marked_endings, text_of = string.byte, string.char

local function mark_rare(character)
  return char(MARK + BEFORE_RARE, MARK + RARE:find(character, 1, true))
end

local function prepare_packing()
  symbol_of, marked_endings = {}, {}
  for symbol, code in ipairs({byte(USUAL, 1, -1)}) do symbol_of[code] = symbol end
  for i, ending in ipairs(ENDINGS) do marked_endings[ending] = char(MARK + BEFORE_RARE + i) end
end

local function prepare_unpacking()
  text_of = {[0] = '', [BEFORE_RARE] = ''}
  for symbol = 1, #USUAL do text_of[symbol] = USUAL:sub(symbol, symbol) end
  for i, ending in ipairs(ENDINGS) do text_of[BEFORE_RARE + i] = ending end
  for i, scheme in ipairs(SCHEMES) do text_of[LAST_ENDING + i] = scheme end
end

-- A URL that would not get shorter is returned as it is, and so is any other text.
function Urls.pack(url)
  local secure, rest = url:match('^http(s?)://([ -~]*)$')
  if not rest then return url end
  if not symbol_of then prepare_packing() end
  local scheme = secure == 's' and 1 or 2
  if rest:sub(1, 4) == 'www.' then rest = rest:sub(5) else scheme = scheme + 2 end
  rest = rest:gsub('[^a-z0-9./A-F_?=&%%%-]', mark_rare):gsub('%.[a-z]+/?', marked_endings)
  local size, symbols, groups = math.ceil((#rest + 1) * 3 / 4), symbol_of, {}
  if size >= #url then return url end
  local text = char(MARK + LAST_ENDING + scheme) .. rest .. char(MARK, MARK, MARK)
  for at = 1, #text - 3, 4 do
    local a, b, c, d = byte(text, at, at + 3)
    a, b = symbols[a] or a - MARK, symbols[b] or b - MARK
    c, d = symbols[c] or c - MARK, symbols[d] or d - MARK
    groups[#groups + 1] = struct.pack('>I3', ((a * 64 + b) * 64 + c) * 64 + d)
  end
  return table.concat(groups):sub(1, size)
end

function Urls.unpack(packed)
  if (byte(packed) or 0) < LEAST_FIRST_BYTE then return packed end
  if not text_of then prepare_unpacking() end
  local texts, parts, count, last = text_of, {}, 0, 0
  packed = packed .. '\0\0'
  for at = 1, #packed - 2, 3 do
    local a, b, c = byte(packed, at, at + 2)
    local rest, unit = (a * 256 + b) * 256 + c, 64 ^ 3
    for _ = 1, 4 do
      local symbol = (rest - rest % unit) / unit
      count, rest, unit = count + 1, rest % unit, unit / 64
      parts[count] = last == BEFORE_RARE and RARE:sub(symbol, symbol) or texts[symbol]
      last = symbol
    end
  end
  return table.concat(parts)
end
