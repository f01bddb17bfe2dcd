-- Changes and reads shelves of cookies: fields of the hash `cookies`, each a map of id to cookie.
-- Arguments: shelves, each its name and its changes as pairs of id and cookie ('' removes one).
-- Result: for each shelf, all its pairs of id and cookie.
--include base
local reply = {}
for index, shelf in ipairs(args.shelves) do
  local name, changes = shelf[1], shelf[2]
  local cookies, listed = read_packed('cookies', name) or {}, {}
  for _, change in ipairs(changes) do cookies[change[1]] = change[2] ~= '' and change[2] or nil end
  for id, cookie in pairs(cookies) do listed[#listed + 1] = {id, cookie} end
  if #changes > 0 and #listed > 0 then
    call('HSET', Keys.cookies, name, cmsgpack.pack(cookies))
  elseif #changes > 0 then
    call('HDEL', Keys.cookies, name)
  end
  reply[index] = listed
end
return cmsgpack.pack(reply)
