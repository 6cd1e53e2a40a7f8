local TAKEN_NOW = 255 -- in place of a verdict: the usual result, with no more to say

-- visit answers a charge for up to `times` identical callers, and takes it for
-- as many as fit if `take` is set. It returns the result, how many fit, the counter
-- as it was (in two pieces), and whether this is an excess that may start a ban.
-- Only ban.lua gives banLeft.
local function visit(op, key, set, q, times, take, banLeft)
  local kind, cost = q[KIND], q[COST]
  local verdict, left, wait, delay, resetAfter, receipt, excess = FITS, 0, 0, 0, 0, 0, false
  local was, wasTail = '', ''

  if kind > 0 then
    local shape, window, asked = q[SHAPE], q[PERIOD], q[ASKED]
    --> open
    local atBefore, expiresBefore = at, expires
    --> check
    if q[NEVER_FITS] > 0 then
      verdict, wait, delay = NEVER, 0, 0
    elseif verdict == FITS then
      wait, receipt = 0, t
      if times > 1 and cost > 0 and times * cost > left then times = left < cost and 1 or math.floor(left / cost) end
      if take and cost > 0 then
        local amount = cost * times
        --> add
        left, dirty = left - amount, true
        if q[PROVISIONAL] > 0 then pending = pending + amount end
      end
    else
      delay, excess = 0, verdict == QUEUE_FULL or verdict == EXCEEDED and kind ~= LEAKY and asked > left + pending
    end
    --> set expiry
    -- What a Peek has caught up, at its own limit's count, must not stick.
    if op == TAKE and (at ~= atBefore or expires ~= expiresBefore) then dirty = true end
    --> close list
    --> close
    resetAfter, was, wasTail = expires - t, before, tail
    --> describe
    if left < 0 then left = 0 end
  elseif q[NEVER_FITS] > 0 then
    verdict = NEVER
  end

  if banLeft then
    left, delay, resetAfter = 0, 0, math.max(resetAfter, banLeft)
    if verdict ~= NEVER then verdict, wait = BANNED, math.max(wait, banLeft) end
  end
  if verdict ~= FITS then times, take = 0, false end
  if take and delay == 0 and receipt == now then return pack('<Bdd', TAKEN_NOW, left, resetAfter), times, was, wasTail end
  return pack('<BddBdddd', verdict, left, resetAfter, take and 1 or 0, wait, delay, banLeft or 0, receipt), times, was, wasTail, excess
end
