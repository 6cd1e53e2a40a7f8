-- A token bucket keeps how many tokens were missing at c.at. It does the arithmetic
-- of golang.org/x/time/rate in the same order, so that both stores round alike.
local counter = require('counter')
local floor, ceil = math.floor, math.ceil

-- refillTime returns how long so many tokens take: cut to nanoseconds, then rounded up.
local function refillTime(q, tokens)
  if tokens <= 0 then return 0 end
  local time = ceil(floor(tokens / q.rate * 1e9) / 1e3)
  return time < counter.MAX_SPAN and time or counter.MAX_SPAN
end

-- roundDown drops a part of a token, unless that is all but there.
local function roundDown(q, tokens) return floor(tokens + (q.rate < 1e3 and q.rate / 1e9 or 1e-6)) end

local function check(c, q, cost)
  local capacity, used, elapsed = q.capacity, c.used, c.now - c.at
  local burst, part = used <= capacity and capacity or ceil(used), elapsed % 1e6 -- an overdrawn bucket is a larger one
  local tokens = burst - used + ((elapsed - part) / 1e6 + part * 1e3 / 1e9) * q.rate
  if q.holds and c.pending > 0 then tokens = math.min(tokens, burst - math.min(c.pending, used)) end -- see store.Reserver
  if tokens >= burst then -- a higher rate may have filled it early
    tokens = burst
    counter.renew(c, c.now)
  end
  used = burst - tokens
  c.used = used
  if elapsed > 0 then c.at, c.dirty = c.now, true end
  local left, lacking = roundDown(q, capacity - used), cost + burst - capacity - tokens
  if cost <= capacity and (lacking <= 0 or refillTime(q, lacking) == 0) then return 'Fits', left, 0, 0 end
  return 'Exceeded', left, math.max(refillTime(q, used + cost - capacity), 1), 0
end

local function add(c, _, cost) c.used = c.used + cost end

-- Tokens that are held may be used late, and only then begin to refill.
local function expiry(c, q)
  local life = refillTime(q, c.used)
  if q.holds and c.pending > 0 then life = math.max(life, 2 * q.span + refillTime(q, c.pending)) end
  return c.now + life
end

-- A bucket keeps no times, so whatever is charged afterwards is charged now.
local function backdate(c, q, cost)
  c.used = math.max(c.used, math.min(c.used + cost, q.capacity + require('debt').MAX_WINDOWS * q.n))
  return c.now
end

local function refund(c, q, amount, wasPending)
  local unfilled = math.max(q.cost - (c.now - q.receipt) / 1e6 * q.rate, 0) -- more could overfill the bucket
  if q.holds then unfilled = math.max(unfilled, wasPending) end
  c.used = math.max(c.used - math.min(amount, unfilled), 0)
end

return {
  dependsOnCount = true, refills = true, refillTime = refillTime, roundDown = roundDown,
  check = check, add = add, expiry = expiry, backdate = backdate, refund = refund,
}
