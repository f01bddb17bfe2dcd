-- Changes and reads shelves of cookies. A shelf is one jar's cookies for one domain.
--
-- Keys, of a catalog: cookies.
-- Arguments:
--   shelves  each its name, and its changes as pairs of id and cookie ('' removes one)
-- Result: for each shelf, all its pairs of id and cookie.
--include Keys, Store, call
local result = {}
for index, shelf in ipairs(args.shelves) do
  local name, changes = unpack(shelf)
  local cookies, listed = Store.get(Keys.cookies, name) or {}, {}
  for _, change in ipairs(changes) do
    local id, cookie = unpack(change)
    cookies[id] = cookie ~= '' and cookie or nil
  end
  for id, cookie in pairs(cookies) do listed[#listed + 1] = {id, cookie} end
  if #changes > 0 and #listed > 0 then
    Store.set(Keys.cookies, name, cookies)
  elseif #changes > 0 then
    call('HDEL', Keys.cookies, name)
  end
  result[index] = listed
end
return result
