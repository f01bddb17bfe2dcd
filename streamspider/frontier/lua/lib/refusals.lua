-- Counts a domain's pages, failures and refusals, from which `Sites.is_blocking` judges it.
--include Reason, Sites, now
local Refusals = {}
local MOST_PAGES = 50
-- What sites and their firewalls answer to a client that they do not want.
local STATUSES = ' 403 406 412 418 429 451 999 '

local function is_refusal(outcome)
  if outcome.reason ~= Reason.HTTP_ERROR then return outcome.reason == Reason.CHALLENGE end
  return STATUSES:find(outcome.error:match('^HTTP( %d+)') or '?', 1, true) ~= nil
end

function Refusals.hear(outcome)
  if outcome.reason < Reason.REDIRECTED then
    local site = Sites.get(outcome.domain)
    site.pages, site.refusals = math.min((site.pages or 0) + 1, MOST_PAGES), nil
  elseif outcome.reason >= Reason.HTTP_ERROR then
    local site = Sites.get(outcome.domain)
    site.failures = (site.failures or 0) + 1
    if is_refusal(outcome) then
      site.refusals, site.error, site.erred = (site.refusals or 0) + 1, outcome.error, now
    end
  end
end
