-- Where a URL came from, and where it leads. The seen set names each URL's referrer by its
-- fingerprint, so a page's URL is stored once for all its links. One that redirects is not stored:
-- the trail goes on through it, to the page that has the link.
--include Const, Contents, Seen
local Trail = {}

function Trail.keep_url(fingerprint, url) Contents.own(fingerprint .. Const.REFERRER_KEY, url) end

function Trail.keep_target(fingerprint, url)
  local key = fingerprint .. Const.TARGET_KEY
  Contents.disown(key, Contents.owner(key))
  Contents.own(key, url)
end

function Trail.target(fingerprint) return Contents.owner(fingerprint .. Const.TARGET_KEY) end

-- Returns the URL of the page, or ''. Without one, also the referrer that this partition does not
-- know, if there is one.
function Trail.trace(fingerprint, is_referrer)
  local referrer = is_referrer and fingerprint or Seen.referrer(fingerprint)
  for _ = 0, Const.MAX_REDIRECTS do
    if referrer == '' then break end
    local url = Contents.owner(referrer .. Const.REFERRER_KEY)
    if url ~= '' then return {url, ''} end
    local before = Seen.referrer(referrer)
    if before == '' then return {'', referrer} end
    referrer = before
  end
  return {'', ''}
end
