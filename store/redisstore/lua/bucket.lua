-- The token bucket does the arithmetic of golang.org/x/time/rate in the same
-- order, so that both stores round alike. The leaky bucket builds on it.
local function refillTime(q, tokens)
  if tokens <= 0 then return 0 end
  local time = math.ceil(math.floor(tokens / q[RATE] * 1e9) / 1e3)
  return time > MAX_SPAN and MAX_SPAN or time
end

local function whole(q, tokens) return math.floor(tokens + (q[RATE] < 1e3 and q[RATE] / 1e9 or 1e-6)) end

--# check
if kind == BUCKET or kind == LEAKY then
  local capacity, cost = q[CAPACITY], kind == LEAKY and 1 or asked
  local burst, elapsed = used <= capacity and capacity or math.ceil(used), t - at
  local part = elapsed % 1e6
  local tokens = burst - used + ((elapsed - part) / 1e6 + part * 1e3 / 1e9) * q[RATE]
  if tokens > burst then tokens = burst end
  used, at = burst - tokens, t
  if used <= 0 then born, pending = t, 0 end -- a higher rate may have made it whole early
  left = whole(q, capacity - used)
  if cost > capacity or refillTime(q, cost + burst - capacity - tokens) > 0 then
    verdict, wait = EXCEEDED, math.max(refillTime(q, used + cost - capacity), 1)
  end
end

--# add
if kind == BUCKET or kind == LEAKY then used = used + amount end

--# settle
if kind == BUCKET and amount > 0 then
  used = math.max(used, math.min(used + amount, q[CAPACITY] + MAX_DEBT_WINDOWS * q[N]))
elseif kind == BUCKET and ours then
  local unfilled = math.max(q[COST] - (t - q[RECEIPT]) / 1e6 * q[RATE], 0)
  used = math.max(used - math.min(-amount, unfilled), 0)
end

--# expire
if kind == BUCKET or kind == LEAKY then expires = t + refillTime(q, used) end
