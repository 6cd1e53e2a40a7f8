-- Take and Peek. A decision's charges are all looked at before any is taken.
local counter, record, reply = require('counter'), require('record'), require('reply')
local open, close, replyTaken = record.open, record.close, reply.taken

local BUSY_HINT = 1000000 -- store.BusyHint

local dryRefused -- the records that have refused a dry run of this decision

-- wouldFit reports whether a refused charge would fit, or have a place in the queue,
-- if the pending cost came back.
local function wouldFit(c, q, left)
  if q.algorithm.paced then return counter.usage(c, q) - c.pending < q.capacity end
  return q.asked <= left + c.pending
end

-- judge turns a limit's refusal into the charge's verdict, and returns that, the
-- wait and what is left of a ban. Only spent cost starts one.
local function judge(q, key, c, verdict, left, wait)
  local excess = verdict == 'QueueFull' or verdict == 'Exceeded' and not q.algorithm.paced
  if q.never then
    verdict, wait, excess = 'Never', 0, false
  elseif (excess or verdict == 'QuotaUsedUp') and c.pending > 0 and wouldFit(c, q, left) then
    verdict, wait, excess = 'Unsettled', math.min(wait, BUSY_HINT), false
  end
  local banLeft = q.ban and require('ban').left(key) or 0
  if banLeft == 0 and excess and q.startsBan and q.takes then banLeft = require('ban').impose(key, q.ban) end
  if banLeft > 0 and verdict ~= 'Never' then return 'Banned', math.max(wait, banLeft), banLeft end
  return verdict, wait, banLeft
end

-- decide answers a charge, and the rest of its decision, for as many of the callers
-- as fit. It looks at its own charge, calls itself for the next, and on the way back
-- knows whether to take it, so results are in reverse order. take says that nothing
-- has refused so far, and fitting for how many callers.
--
-- It returns the callers answered, the position after the decision, whether it was
-- taken, and the records that refused a dry run.
local function decide(q, key, set, last, position, callers, take, fitting, readCharge)
  local algorithm, cost = q.algorithm, q.cost
  local verdict, left, wait, delay, banLeft, c = 'Fits', 0, 0, 0, 0, nil
  if algorithm then
    c = open(key, q.shape, set)
    if not q.takes and algorithm.dependsOnCount then c = setmetatable({}, {__index = c}) end -- a Peek must not stick
    verdict, left, wait, delay = algorithm.check(c, q, q.asked)
  end
  if verdict ~= 'Fits' or q.never or q.ban then verdict, wait, banLeft = judge(q, key, c, verdict, left, wait) end

  if verdict == 'Fits' then
    if fitting > 1 and c and fitting * cost > left then fitting = math.max(math.floor(left / cost), 1) end
  elseif q.dryRun then
    dryRefused = dryRefused or {}
    dryRefused[key] = true
  else
    take = false
  end

  local refusedDry = dryRefused
  if q.more then
    local nextQ, nextKey, nextSet, nextLast, following = readCharge(position)
    fitting, position, take, refusedDry = decide(nextQ, nextKey, nextSet, nextLast, following, callers, take, fitting, readCharge)
  elseif refusedDry then
    dryRefused = nil
  end

  local taken, resetAfter = take and not (refusedDry and refusedDry[key]), 0
  if c then
    local now = c.now
    if taken and cost > 0 then
      cost = cost * fitting
      algorithm.add(c, q, cost)
      left = left > cost and left - cost or 0
      if left < q.pendingBelow then
        require('pending').add(c, cost)
        if q.calendar then c.older = c.older + cost end
      end
      local expires = algorithm.expiry(c, q)
      c.expires, c.dirty, resetAfter = expires, true, expires - now
    else
      local expires = (c.used + c.debt > 0 or q.calendar and c.from <= c.to) and algorithm.expiry(c, q) or now
      if q.takes and expires ~= c.expires then c.dirty = true end -- the limit has changed
      c.expires, resetAfter, left = expires, expires - now, left > 0 and left or 0
    end
  end

  local short = taken and c and c.skew == 0 and not algorithm.longReply
  if q.calendar and c and not (short and resetAfter > 0 and c.from > c.to and c.older == 0) then algorithm.tell(c) end
  if short then
    replyTaken(left, resetAfter)
  else
    local receipt = verdict == 'Fits' and c and c.now or 0
    if c and algorithm.describe then resetAfter, receipt = algorithm.describe(c, q, receipt) end
    if verdict ~= 'Fits' then delay = 0 end
    if banLeft > 0 then left = 0 end
    local used = q.shape and counter.usage(c or open(key, q.shape, set), q) or 0
    reply.result(verdict, taken, left, used, math.max(resetAfter, banLeft), wait, delay, banLeft, receipt)
  end
  if last then close(key) end
  return take and fitting or callers, position, take, refusedDry
end

return decide
