-- Where a URL came from, and where it leads. The seen set names each URL's referrer by its
-- fingerprint. The contents have a page's URL once for all its links: under its digest if it is the
-- first with that, and else under its fingerprint. One that redirects is not there, so the trail
-- goes on through it, to the page that has the link.
--include Const, Contents, Reason, Records, Seen
local Trail = {}
local DIGEST_SIZE = 8

function Trail.keep_url(fingerprint, url) Contents.own(fingerprint .. Const.REFERRER_KEY, url) end

-- The page's record now leads to its URL.
function Trail.note_original(fingerprint) Contents.forget(fingerprint .. Const.REFERRER_KEY) end

function Trail.keep_target(fingerprint, url)
  Contents.forget(fingerprint .. Const.TARGET_KEY)
  Contents.own(fingerprint .. Const.TARGET_KEY, url)
end

function Trail.target(fingerprint) return Contents.owner(fingerprint .. Const.TARGET_KEY) end

-- Returns the URL that a digest or a referrer stands for; or '' and the next key on the trail.
local function follow(key)
  if #key == DIGEST_SIZE then return Contents.owner(key), '' end
  local url = Contents.owner(key .. Const.REFERRER_KEY)
  if url == '' then url = Contents.owner(key .. Const.COPY_KEY) end
  if url ~= '' then return url end
  local _, last = Seen.last_fetch(key)
  last = last or Seen.get(key)  -- if it is still queued, its redirect has only just been followed
  if last == Reason.REDIRECTED or last and last <= Reason.RETRY then
    return '', Seen.referrer(key)
  end
  return '', Records.page_digest(Seen.record(key)) or ''
end

-- Returns a `Trace`. `key` is a URL's fingerprint, or with `is_on_trail` a key from another trace.
function Trail.trace(key, is_on_trail)
  if not is_on_trail then key = Seen.referrer(key) end
  for _ = 0, Const.MAX_REDIRECTS + 1 do
    if key == '' then break end
    local url, next_key = follow(key)
    if url ~= '' then return {url, ''} end
    if next_key == '' then return {'', key} end
    key = next_key
  end
  return {'', ''}
end
