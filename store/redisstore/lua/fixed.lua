-- A fixed window starts at c.at, with the key's first request.
local counter = require('counter')

-- roll moves on to the window that holds now. Only debt outlives a window, and fills the next ones.
local function roll(c, q)
  local passed = math.floor((c.now - c.at) / q.window)
  local owed = math.max(c.debt - (passed - 1) * q.n, 0)
  c.used = math.min(owed, q.n)
  c.debt, c.dirty = owed - c.used, true
  c.at = owed > 0 and c.at + passed * q.window or c.now -- a higher count may have paid the debt early
  counter.renew(c, c.at)
end

-- rolledAt returns the start of the first window by which so many units have gone.
local function rolledAt(c, q, units)
  if units <= c.used then return c.at + q.window end
  return c.at + math.min((1 + math.ceil((units - c.used) / q.n)) * q.window, counter.MAX_SPAN)
end

local function check(c, q, cost)
  if c.now >= c.at + q.window then roll(c, q) end
  local left = q.n - c.used - c.debt
  if cost <= left then return 'Fits', left, 0, 0 end
  return 'Exceeded', left, rolledAt(c, q, cost - left) - c.now, 0
end

local function add(c, _, cost) c.used = c.used + cost end

local function expiry(c, q)
  local debt = c.debt
  return debt == 0 and c.at + q.window or rolledAt(c, q, c.used + debt)
end

local function backdate(c, q, cost, time)
  if c.used + c.debt == 0 then
    if time + q.window <= c.now then return time end
    c.at = time
  end
  add(c, q, require('debt').incur(c, q, cost))
  return c.now
end

local function refund(c, q, amount)
  if q.receipt + q.window > c.now then c.used = math.max(c.used - require('debt').forgive(c, amount), 0) end
end

return {dependsOnCount = true, check = check, add = add, expiry = expiry, backdate = backdate, refund = refund}
