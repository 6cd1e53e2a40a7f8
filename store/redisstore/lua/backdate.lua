-- Changes to the past of a sliding window or log: late charges, refunds and old debt.
local debt = require('debt')

local MAX_EARLIER = 64 -- marks that one refund may visit

local backdate = {}

-- around returns the time and count of the first mark from a time on, and of the
-- last before it. Either may be nil.
local function around(c, q, time)
  if c.used == 0 then return end
  local newest = c.used - c.older
  if c.at < time then return nil, nil, c.at, newest end
  if c.older == 0 then return c.at, newest end
  local after, count, before, countBefore = q.algorithm.list.around(c, time)
  return after or c.at, count or newest, before, countBefore
end

-- change adds to the count of the mark at a time, which is 0 for a new mark before the newest.
local function change(c, q, time, count, by)
  local list = q.algorithm.list
  c.used = c.used + by
  if time ~= c.at then
    list.put(c, q, time, count, count + by)
    c.older = c.older + by
  elseif c.used == c.older and c.older > 0 then -- the last of the list is now the newest
    local _, _, last, its = list.around(c, time)
    if not last then return end
    list.put(c, q, last, its, 0)
    c.at, c.older = last, c.older - its
  end
end

-- insert adds count at a time. As ever, those in one slice share a mark with the later time.
function backdate.insert(c, q, count, time)
  if count <= 0 then return end
  if c.used == 0 or time >= c.at then return q.algorithm.record(c, q, count, time, q.slice) end
  local sliceStart = time - (time - c.born) % q.slice
  local after, countAfter, before, countBefore = around(c, q, time)
  if after < sliceStart + q.slice then return change(c, q, after, countAfter, count) end
  if before and before >= sliceStart then
    change(c, q, before, countBefore, -countBefore)
    count = count + countBefore
  end
  change(c, q, time, 0, count)
end

-- remove takes up to amount out of the first mark from a time on, if that is before
-- limit. It returns what it took.
function backdate.remove(c, q, amount, time, limit)
  local after, count = around(c, q, time)
  if not (after and after < limit and amount > 0) then return 0 end
  amount = math.min(amount, count)
  change(c, q, after, count, -amount)
  return amount
end

function backdate.charge(c, q, cost, time)
  if time + q.window > c.now then
    backdate.insert(c, q, debt.incur(c, q, cost), time)
    if time < c.born then require('companion').reachBack(c, time) end
  end
  return time
end

-- A refund comes out of the mark that holds its charge. If that has too little, since
-- the charge became debt or was restored at a guessed time, earlier marks give the rest.
function backdate.refund(c, q, amount)
  if q.receipt + q.window <= c.now then return end
  amount = debt.forgive(c, amount)
  local restored = q.receipt < c.born and c.companion.restored ~= ''
  amount = amount - backdate.remove(c, q, amount, q.receipt, restored and c.born or math.huge)
  for _ = 1, MAX_EARLIER do
    if amount <= 0 then return end
    local _, _, before, count = around(c, q, q.receipt)
    if not before then return end
    change(c, q, before, count, -math.min(amount, count))
    amount = amount - count
  end
end

-- skipRounds pays off whole windows of debt at once. In each, every mark leaves and
-- is made again, so one pass can move them all by several.
function backdate.skipRounds(c, q)
  local list, record = q.algorithm.list, q.algorithm.record
  local rounds = math.min(math.floor(c.debt / c.used), math.floor((c.now - c.at) / q.window))
  if rounds < 2 or c.used < 1 then return end
  local times, counts, listed = {}, {}, 0
  while listed < c.older do
    local time, count = list.get(c, #times + 1)
    if not (time and time >= 0 and time <= c.at and count >= 1) then return end -- evicted or damaged
    times[#times + 1], counts[#counts + 1], listed = time, count, listed + count
  end
  if listed ~= c.older then return end
  times[#times + 1], counts[#counts + 1] = c.at, c.used - c.older
  c.debt, c.used, c.older, c.to, c.added = c.debt - rounds * c.used, 0, 0, 0, ''
  for i, time in ipairs(times) do record(c, q, counts[i], time + rounds * q.window, 1) end
end

return backdate
