-- The reply is a list of numbers, packed once at the end: the head of main.lua, the
-- batch's time, and then what these functions add. reply.go reads it.
local numbers, count

-- start leaves room for one result, since a list is slow to grow.
local function start(number, witnessed, now) numbers, count = {number, witnessed, now, 0, 0}, 3 end

-- taken is the usual result: the charge is made, and its receipt is the batch's time.
local function taken(left, resetAfter)
  local list, n = numbers, count + 2
  list[n - 1], list[n], count = left, resetAfter, n
end

local verdicts -- by store.Verdict

-- result is any other answer to a Take or Peek. It begins with a negative number.
local function result(verdict, isTaken, left, used, resetAfter, wait, delay, banLeft, receipt)
  verdicts = verdicts or {Fits = 0, Exceeded = 1, Never = 2, Banned = 3, QueueFull = 4, Busy = 5, Unsettled = 6, QuotaUsedUp = 7}
  local list, n = numbers, count
  list[n + 1], list[n + 2], list[n + 3], list[n + 4] = -1 - verdicts[verdict], isTaken and 1 or 0, left, used
  list[n + 5], list[n + 6], list[n + 7], list[n + 8], list[n + 9] = resetAfter, wait, delay, banLeft, receipt
  count = n + 9
end

-- period comes before a quota's result. isTaken is for Credit and Alert.
local function period(credit, alerted, ends, isTaken, open)
  local list, n = numbers, count
  list[n + 1], list[n + 2], list[n + 3], list[n + 4], list[n + 5] = -100, credit, alerted, ends, isTaken and 1 or 0
  list[n + 6], count = open, n + 6
end

-- round says how many of several identical callers the results before it are for.
local function round(callers) numbers[count + 1], count = callers, count + 1 end

-- amended is the answer to any other op.
local function amended(used, resetAfter, receipt)
  numbers[count + 1], numbers[count + 2], numbers[count + 3], count = used, resetAfter, receipt, count + 3
end

local function text()
  local packed
  for first = 1, count, 4000 do -- unpack takes about 8,000
    local last = first + 3999 < count and first + 3999 or count
    local more = struct.pack('<' .. string.rep('d', last - first + 1), unpack(numbers, first, last))
    packed = packed and packed .. more or more
  end
  return packed
end

return {start = start, taken = taken, result = result, period = period, round = round, amended = amended, text = text}
