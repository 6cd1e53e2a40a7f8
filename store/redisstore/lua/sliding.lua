-- The sliding window and the sliding log are one algorithm. A mark is a time and a
-- count of units, which leave together exactly one window after that time. The newest
-- mark is (c.at, c.used - c.older), and the others are in a list, oldest first.
--
-- The two differ in how close requests must be to share a mark, which q.slice says,
-- and in where the list is kept. marks.lua and log.lua each make a list:
--
--   get(c, i)                 returns the time and count of the i-th mark, or nothing
--   push(c, q, time, count)   appends a mark
--   drop(c, n)                removes the first n marks
--   holding(c, units)         returns when the mark that holds the units-th unit was made
--   around(c, time)           returns the first mark from a time on, and the last before it
--   put(c, q, time, old, new) changes a mark's count; 0 means that there is no such mark
local MAX_SPAN = require('counter').MAX_SPAN

-- debtSlice returns the span within which paid debt shares a mark: see micros.DebtSlice.
local function debtSlice(c, q) return c.set and q.n > 256 and math.max(math.floor(q.window / 64), 1) or 1 end

local function sliding(list)
  local get, push = list.get, list.push

  -- record adds count at a time. A shared mark takes the later time, so that allowance never returns early.
  local function record(c, q, count, time, slice)
    local at, used, older = c.at, c.used, c.older
    if used > older and time - at > (time - c.born) % slice then -- the newest mark is in an earlier slice
      push(c, q, at, used - older)
      c.older = used
    end
    c.at, c.used = time, used + count
  end

  -- slide drops the marks that have left the window. Debt takes their place as they
  -- go, and so is paid off at the limit's own pace.
  local function slide(c, q)
    local gone, dropped, slice = c.now - q.window, 0, nil
    if c.debt > c.used and debtSlice(c, q) == 1 then require('backdate').skipRounds(c, q) end
    while c.used > 0 do
      local older, time, count = c.older, c.at, c.used
      if older > 0 then
        local newest = time
        time, count = get(c, dropped + 1)
        if not (time and time >= 0 and time <= newest and count >= 1 and count <= older) then -- evicted or damaged
          c.used, c.older, c.to, c.added = c.used - older, 0, 0, ''
          return slide(c, q)
        end
      end
      if time > gone then break end
      c.used = c.used - count
      if older > 0 then c.older, dropped = older - count, dropped + 1 end
      if older == count then
        list.drop(c, dropped)
        dropped = 0
      end
      local debt = c.debt
      if debt > 0 then
        local paid = debt < count and debt or count
        c.debt, slice = debt - paid, slice or debtSlice(c, q)
        record(c, q, paid, time + q.window, slice)
      end
    end
    if dropped > 0 then list.drop(c, dropped) end
  end

  -- slidAt returns when so many units will have left. While there is debt, the same
  -- marks leave again in each further window.
  local function slidAt(c, q, units)
    local rounds, round = 0, q.window
    if c.debt > 0 then round = round + debtSlice(c, q) - 1 end
    if units > c.used then
      rounds = math.floor((units - 1) / c.used)
      units = units - rounds * c.used
    end
    return (units <= c.older and list.holding(c, units) or c.at) + math.min((rounds + 1) * round, MAX_SPAN)
  end

  local function check(c, q, cost)
    if c.older > 0 or c.at + q.window <= c.now then slide(c, q) end
    local left = q.n - c.used - c.debt
    if cost <= left then return 'Fits', left, 0, 0 end
    return 'Exceeded', left, cost <= q.n and slidAt(c, q, cost - left) - c.now or 0, 0
  end

  local function add(c, q, cost) record(c, q, cost, c.now, q.slice) end

  local function expiry(c, q)
    local debt = c.debt
    return debt == 0 and c.at + q.window or slidAt(c, q, c.used + debt)
  end

  local function backdate(c, q, cost, time) return require('backdate').charge(c, q, cost, time) end

  local function refund(c, q, amount) require('backdate').refund(c, q, amount) end

  return {list = list, record = record, check = check, add = add, expiry = expiry, backdate = backdate, refund = refund}
end

return sliding
