-- The sliding log keeps its list of marks in a sorted set, scored by time. See sliding.lua.
local onSet = require('sets')

local MAX_PAGE = 512

-- budget is how many more marks this batch may add up to tell a wait exactly.
local budget = 6000

local page, pageOf, pageStart -- the marks last read, their set, and how many come before them

local list = {}

local function markOf(member)
  if member and #member == 16 then
    local time, count = struct.unpack('<dd', member)
    return time, count
  end
end

function list.get(c, i)
  if not (pageOf == c.set and page[i - pageStart]) then -- most calls need only the oldest, so pages start small
    page, pageOf, pageStart = onSet('ZRANGE', c.set, i - 1, i - 1 + math.min(i, MAX_PAGE)), c.set, i - 1
  end
  return markOf(page[i - pageStart])
end

function list.push(c, _, time, count)
  if c.older == 0 then
    onSet('DEL', c.set) -- left over from before a Reset
    pageOf = nil
  end
  onSet('ZADD', c.set, time, struct.pack('<dd', time, count))
  c.dirty = true
end

function list.drop(c, n)
  onSet('ZREMRANGEBYRANK', c.set, 0, n - 1)
  pageOf, c.dirty = nil, true
end

-- walk returns the time of the mark that holds the units-th unit, from either end.
local function walk(c, units, ...)
  local length = math.min(units, MAX_PAGE)
  for first = 0, math.huge, length do
    local members = onSet('ZRANGE', c.set, first, first + length - 1, ...)
    budget = budget - #members
    for i = 1, #members do
      local time, count = markOf(members[i])
      if not time or count >= units then return time end
      units = units - count
    end
    if #members < length then return end
  end
end

-- Every mark holds at least one unit, so the units-th mark is never too early, and
-- is exact if none holds more. It is the answer then, and once the budget is spent.
function list.holding(c, units)
  local time, count = list.get(c, 1)
  if not time or count >= units then return time end
  local size, fromEnd = onSet('ZCARD', c.set), c.older - units + 1
  if size == c.older or math.min(units, fromEnd, size) > budget then
    local rank = math.ceil(math.min(units, size)) - 1
    return (markOf(onSet('ZRANGE', c.set, rank, rank)[1]))
  end
  if units <= fromEnd then return walk(c, math.ceil(units)) end
  return walk(c, math.ceil(fromEnd), 'REV')
end

function list.around(c, time)
  local after, count = markOf(onSet('ZRANGE', c.set, time, '+inf', 'BYSCORE', 'LIMIT', 0, 1)[1])
  return after, count, markOf(onSet('ZRANGE', c.set, time - 1, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1)[1])
end

function list.put(c, q, time, old, new)
  if new > 0 then list.push(c, q, time, new) end
  if old > 0 then onSet('ZREM', c.set, struct.pack('<dd', time, old)) end
  pageOf = nil
end

return require('sliding')(list)
