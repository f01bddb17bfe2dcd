-- URLs in about two thirds of their length. Each symbol takes six bits, and stands for a scheme, a
-- usual ending or a usual character. Any other character takes two symbols.
-- These lists are part of the stored format, so nothing in them may ever move.
local Urls = {}
local USUAL = 'abcdefghijklmnopqrstuvwxyz0123456789/-._?=&%ABCDEF'
local ALL_USUAL, NOT_USUAL = '^[a-z0-9./%-A-F_?=&%%]*$', '[^a-z0-9./%-A-F_?=&%%]'
local RARE = 'GHIJKLMNOPQRSTUVWXYZ !"#$\'()*+,:;<>@[\\]^`{|}~'
local ENDINGS = {'.com/', '.org/', '.net/', '.cn/', '.html', '.htm', '.php', '.com'}
local SCHEMES = {'https://www.', 'http://www.', 'https://', 'http://'}
-- The symbols are: 0 for padding, USUAL, the one that goes before a rare one, ENDINGS, SCHEMES.
-- So a packed URL starts with a byte that no ASCII text has.
local BEFORE_RARE, LAST_ENDING, LEAST_FIRST_BYTE = 51, 59, 240
local MARK = 128 -- while a URL is being packed, this plus a symbol stands for that symbol
local byte, char, symbol_of, marked_endings, text_of = string.byte, string.char
local packed_of, url_of, is_packable = {}, {} -- one call often needs the same URL several times

local function mark_rare(character)
  local at = RARE:find(character, 1, true)
  is_packable = is_packable and at
  return at and char(MARK + BEFORE_RARE, MARK + at)
end

local function prepare_packing()
  symbol_of, marked_endings = {}, {}
  for symbol = 1, #USUAL do symbol_of[byte(USUAL, symbol)] = symbol end
  for i, ending in ipairs(ENDINGS) do marked_endings[ending] = char(MARK + BEFORE_RARE + i) end
end

local function prepare_unpacking()
  text_of = {[0] = ''}
  for symbol = 1, #USUAL do text_of[symbol] = USUAL:sub(symbol, symbol) end
  text_of[BEFORE_RARE] = ''
  for i, ending in ipairs(ENDINGS) do text_of[BEFORE_RARE + i] = ending end
  for i, scheme in ipairs(SCHEMES) do text_of[LAST_ENDING + i] = scheme end
end

local function pack(url)
  local secure, start = url:match('^http(s?)://()')
  if not start then return url end
  if not symbol_of then prepare_packing() end
  local scheme, rest = secure == 's' and 1 or 2, url:sub(start)
  if rest:sub(1, 4) == 'www.' then rest = rest:sub(5) else scheme = scheme + 2 end
  is_packable = true
  if not rest:find(ALL_USUAL) then rest = rest:gsub(NOT_USUAL, mark_rare) end
  local text = char(MARK + LAST_ENDING + scheme) .. rest:gsub('%.[a-z]+/?', marked_endings)
  local size, symbols, groups = math.ceil(#text * 3 / 4), symbol_of, {}
  if size >= #url or not is_packable then return url end
  for at = 1, #text, 8 do
    local codes, number = {byte(text, at, at + 7)}, 0
    for i = 1, 8 do
      local code = codes[i] or MARK
      number = number * 64 + (symbols[code] or code - MARK)
    end
    groups[#groups + 1] = struct.pack('>I6', number)
  end
  return table.concat(groups):sub(1, size)
end

local function expand(packed)
  if not text_of then prepare_unpacking() end
  local texts, parts, count, last = text_of, {}, 0, 0
  packed = packed .. '\0\0\0\0\0'
  for at = 1, #packed - 5, 6 do
    local rest, unit = struct.unpack('>I6', packed, at), 64 ^ 7
    for i = count + 1, count + 8 do
      local below = rest % unit
      local symbol = (rest - below) / unit
      parts[i] = last == BEFORE_RARE and RARE:sub(symbol, symbol) or texts[symbol]
      last, rest, unit = symbol, below, unit / 64
    end
    count = count + 8
  end
  return table.concat(parts)
end

-- A URL that would not get shorter is returned as it is, and so is any other text.
function Urls.pack(url)
  packed_of[url] = packed_of[url] or pack(url)
  return packed_of[url]
end

function Urls.unpack(packed)
  if (byte(packed) or 0) < LEAST_FIRST_BYTE then return packed end
  url_of[packed] = url_of[packed] or expand(packed)
  return url_of[packed]
end
