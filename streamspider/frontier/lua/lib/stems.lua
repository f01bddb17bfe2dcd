-- URLs with a parameter that only looks like a session id. The first of them goes by the
-- fingerprint of their stem, the URL without it. Each other is a variant, with one of its own.
--include Contents, Entry, Partition, Seen
local Stems = {}
local state = Partition.state

-- Returns the URL's fingerprint as a variant, if it is one; `variant_of` in fingerprints.py is the
-- twin. A stem that `is_free` is the URL's to take, unless that has a page of its own already.
function Stems.variant(stem, origin, entry, has_session, is_free)
  local owner, url = Contents.owner(stem), origin .. Entry.target(entry)
  if owner == url or owner == '' and not has_session then return end
  local hash = redis.sha1hex(url)
  local high, low = tonumber(hash:sub(1, 8), 16), tonumber(hash:sub(9, 16), 16)
  local variant = struct.pack('>c1I4I4', stem, high, low)
  local is_known = Seen.last_fetch(variant)
  if is_known or not is_free then return variant, is_known end
  Contents.forget(stem)
  Contents.own(stem, url)
  state.stems = true
end
