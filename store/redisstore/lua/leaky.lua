-- A leaky bucket is a token bucket with a token for each place in its queue, where
-- a request waits until those before it have refilled.
local bucket = require('bucket')

local leaky = {
  paced = true, longReply = true, dependsOnCount = true, refills = true,
  add = bucket.add, expiry = bucket.expiry, backdate = bucket.backdate,
}

-- q.span is the caller's MaxWait.
function leaky.check(c, q)
  local verdict, left, wait = bucket.check(c, q, 1)
  local delay = bucket.refillTime(q, c.used)
  if verdict ~= 'Fits' then verdict = 'QueueFull' elseif delay > q.span then verdict = 'Exceeded' end
  left = math.min(left, bucket.roundDown(q, q.span / 1e6 * q.rate + 1 - c.used))
  return verdict, left, math.max(wait, delay - q.span), delay
end

-- Only the last turn can be given back. q.span is the ResetAfter that Take gave.
function leaky.refund(c, q)
  if q.final == 0 and c.expires <= q.receipt + q.span + 1 then c.used = math.max(c.used - q.cost, 0) end
end

return leaky
