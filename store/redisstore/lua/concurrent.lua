-- A slot is a lease in a sorted set, scored by its end and named by its receipt. The
-- instance that holds it takes it again from time to time; one that has crashed does not.
local onSet = require('sets')

local BUSY_HINT = 1000000
local counted = {} -- the sets whose leases this batch has counted

local concurrent = {longReply = true}

function concurrent.check(c, q)
  if c.used > 0 and not counted[c.set] then
    onSet('ZREMRANGEBYSCORE', c.set, '-inf', c.now)
    local held = onSet('ZCARD', c.set)
    c.used, c.dirty = held, c.dirty or held ~= c.used
  end
  counted[c.set] = true
  local left = q.n - c.used
  if left < 1 then return 'Busy', left, BUSY_HINT, 0 end
  return 'Fits', left, 0, 0
end

function concurrent.add(c, q)
  if c.used == 0 then onSet('DEL', c.set) end -- left over from before a Reset
  c.used = c.used + onSet('ZADD', c.set, c.now + q.span, q.receipt)
  c.at, c.expires = c.now, math.max(c.expires, c.now + q.span)
end

function concurrent.release(c, q)
  if c.used > 0 then c.used = c.used - onSet('ZREM', c.set, q.receipt) end
end

function concurrent.expiry(c) return c.expires end

-- describe returns a slot's ResetAfter and Receipt, which are not times of the counter.
function concurrent.describe(c, q, receipt) return c.used > 0 and BUSY_HINT or 0, receipt > 0 and q.receipt or 0 end

return concurrent
