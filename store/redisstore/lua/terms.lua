-- Terms, called q throughout, are everything about a charge but its key. Most
-- charges of a batch share theirs. appendTerms in wire.go says what they mean.

-- algorithmOf returns the module for a store.Algorithm, and false for Unlimited.
-- Its functions work on a counter c, for terms q:
--
--   check(c, q, cost)          catches up with the time; returns verdict, left, wait and delay
--   add(c, q, cost)            charges a checked counter
--   expiry(c, q)               returns when a counter that is in use will be idle
--   backdate(c, q, cost, time) charges what was served at an earlier time; returns a receipt
--   refund(c, q, amount)       gives back a part of the charge that q settles
local function algorithmOf(number)
  if number == 1 then return require('marks') end
  if number == 2 then return require('log') end
  if number == 3 then return require('fixed') end
  if number == 4 then return require('bucket') end
  if number == 5 then return require('leaky') end
  if number == 6 then return require('concurrent') end
  if number == 7 then return false end
  if number == 8 then return require('calendar') end
  error('weir: the script has no algorithm ' .. number)
end

-- read returns the terms at a position of input.
local function read(input, position)
  local number, more, window, slice, n, cost, span, pendingBelow,
    op, never, startsBan, dryRun, capacity, asked, ban, receipt, rate =
    struct.unpack('<xBBddddddBBBBddddd', input, position)
  local algorithm = algorithmOf(number)
  return {
    op = op, takes = op == 0, decides = op == 0 or op == 1, more = more == 1, never = never == 1,
    algorithm = n > 0 and algorithm, shape = algorithm and 8 * window + (number < 7 and number or 7),
    window = number <= 2 and window + span or window, holds = number == 4 and span > 0, -- span is a Hold
    slice = slice, n = n, capacity = capacity, rate = rate,
    cost = cost, asked = asked, span = span, receipt = receipt,
    pendingBelow = pendingBelow, dryRun = dryRun == 1, ban = ban > 0 and ban, startsBan = startsBan == 1,
    calendar = number == 8, input = input,
  }
end

-- readAmounts completes the terms of an op that decides nothing, for the one charge whose
-- amounts are at a position. It returns the position after them.
local function readAmounts(q, position)
  q.cost, q.receipt, q.final, q.age, q.known, position = struct.unpack('<ddddd', q.input, position)
  if q.calendar and q.op == 4 then q.credit, q.alerted, q.began, position = struct.unpack('<ddd', q.input, position) end -- Restore
  return position
end

return {read = read, readAmounts = readAmounts}
