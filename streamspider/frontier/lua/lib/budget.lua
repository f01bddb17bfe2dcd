-- `max_pages` and `max_domain_pages`. A lease reserves a page of each, and gives it back when it
-- ends. Only its messages spend any. So a run is exact, and sends no request that it cannot publish.
--include Entry, Keys, Kind, Partition, Sites, call
local Budget = {}
local state = Partition.state
state.run = state.run or {number = 0, granted = 0, returned = 0, spent = 0}

-- How much of its share of `max_pages` the partition has neither spent nor reserved.
function Budget.balance()
  local run = state.run
  return run.granted - run.returned - run.spent - (state.reserved or 0)
end

function Budget.is_open() return not state.max_pages or Budget.balance() > 0 end

function Budget.is_short()
  return not Budget.is_open() and call('EXISTS', Keys.runnable, Keys.denied) > 0
end

-- A domain has one account for the rules that go by the defaults, and one for each other rule.
local function account_of(domain, number)
  local site = Sites.get(domain)
  site.budgets = site.budgets or {}
  local account = site.budgets['#' .. number] or {reserved = 0}
  site.budgets['#' .. number] = account
  if account.run ~= state.run.number then account.run, account.spent = state.run.number, 0 end
  return account
end

local function cap_of(rule)
  local limits = Partition.limits(rule)
  if (limits.max_domain_pages or -1) >= 0 then return limits.max_domain_pages, limits.account end
end

-- Returns how many pages the domain may yet give under the rule, and how many are reserved.
function Budget.of_domain(domain, rule)
  local most, number = cap_of(rule)
  if not most then return math.huge, 0 end
  local account = account_of(domain, number)
  return most - account.spent, account.reserved
end

-- Returns what `release` needs: false, true, or the number of the domain's account.
function Budget.reserve(domain, entry)
  local most, number = cap_of(Entry.rule(entry))
  if Entry.kind(entry) == Kind.ROBOTS or not (most or state.max_pages) then return false end
  state.reserved = (state.reserved or 0) + 1
  if not most then return true end
  local account = account_of(domain, number)
  account.reserved = account.reserved + 1
  return number
end

function Budget.release(domain, reservation)
  if not reservation then return end
  state.reserved = (state.reserved or 0) > 1 and state.reserved - 1 or nil
  if reservation == true then return end
  local account = account_of(domain, reservation)
  account.reserved = math.max(account.reserved - 1, 0)
end

function Budget.spend(outcome)
  state.run.spent = state.run.spent + outcome.messages
  local most, number = cap_of(Entry.rule(outcome.entry))
  if not most then return end
  local account = account_of(outcome.domain, number)
  account.spent = account.spent + outcome.messages
end

