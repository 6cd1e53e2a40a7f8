-- settle corrects a charge from q.cost to q.final, and returns its receipt. That is
-- the time at which it was taken, or 0 for one that was served without the store.
local function settle(c, q, key)
  local algorithm, receipt, change = q.algorithm, q.receipt, q.final - q.cost
  if algorithm.release then
    algorithm.release(c, q)
    return receipt
  end
  algorithm.check(c, q, 1)

  if receipt == 0 and q.cost == 0 then
    local time = math.max(c.now - q.age, 1)
    if q.age > require('tombstone').age(key) then return time end
    return algorithm.backdate(c, q, q.final, time)
  end

  -- An earlier charge is not in the counter, which has been idle or reset since.
  local pending = c.pending
  if q.pendingBelow > 0 and pending > 0 and receipt >= c.born then require('pending').settle(c, q.cost, receipt) end
  if change > 0 and not algorithm.paced then
    algorithm.backdate(c, q, change, c.now)
  elseif change < 0 and (receipt >= c.born or c.companion and receipt >= c.companion.reach) then
    algorithm.refund(c, q, -change, pending - c.pending)
  end
  return receipt
end

return settle
