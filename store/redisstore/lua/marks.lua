-- The sliding window keeps its list of marks in its own entry. See sliding.lua.
--
-- A narrow mark has only the low bits of its time, and c.at gives the rest. Where
-- that or its count is too little, every mark of the list is wide.
local pack, unpackAt = struct.pack, struct.unpack

local NARROW, WIDE = 6, 16 -- the bytes of a mark
local WRAP, MAX_NARROW_COUNT = 4294967296, 65535

-- replace makes text the list. Until then marks are not copied out of the record.
local function replace(c, text) c.text, c.from, c.to, c.added = text, 1, #text, '' end

local function gather(c) replace(c, c.text:sub(c.from, c.to) .. c.added) end

local function get(c, i)
  local width = c.width
  local position = c.from + (i - 1) * width
  if position + width - 1 > c.to then
    if c.added == '' then return end
    gather(c)
    return get(c, i)
  end
  if width == WIDE then return unpackAt('<dd', c.text, position) end
  local at, low, count = c.at, unpackAt('<I4H', c.text, position)
  return at - (at - low) % WRAP, count
end

-- markOf returns the bytes of a mark for c's list, which it makes wide if need be.
local function markOf(c, q, time, count)
  if c.older == 0 then c.from, c.to, c.added, c.width = 1, 0, '', q.window < WRAP and NARROW or WIDE end
  if c.width == NARROW then
    if count <= MAX_NARROW_COUNT then return pack('<I4H', time % WRAP, count) end
    gather(c)
    local wide = {}
    for i = 1, math.floor(c.to / NARROW) do wide[i] = pack('<dd', get(c, i)) end
    replace(c, table.concat(wide))
    c.width = WIDE
  end
  return pack('<dd', time, count)
end

local function push(c, q, time, count)
  local mark = markOf(c, q, time, count)
  local added = c.added
  c.added = added == '' and mark or added .. mark
end

local function drop(c, n) c.from = c.from + n * c.width end

local function holding(c, units)
  local i = 0
  while true do
    i = i + 1
    local time, count = get(c, i)
    if not time or count >= units then return time end
    units = units - count
  end
end

-- rankOf returns the number of the first mark from a time on. That is mostly one of the last.
local function rankOf(c, time)
  if c.added ~= '' then gather(c) end
  local low, high = 1, math.floor((c.to - c.from + 1) / c.width) + 1
  local reach = 1
  while low < high do
    local middle = math.max(math.floor((low + high) / 2), high - reach)
    if get(c, middle) < time then low = middle + 1 else high, reach = middle, 2 * reach end
  end
  return low
end

local function around(c, time)
  local rank = rankOf(c, time)
  local after, count = get(c, rank)
  if rank == 1 then return after, count end
  return after, count, get(c, rank - 1)
end

local function put(c, q, time, old, new)
  local mark = new > 0 and markOf(c, q, time, new) or ''
  local before = (rankOf(c, time) - 1) * c.width
  local position = c.from + before
  replace(c, c.text:sub(c.from, position - 1) .. mark .. c.text:sub(old > 0 and position + c.width or position, c.to))
end

return require('sliding')({get = get, push = push, drop = drop, holding = holding, around = around, put = put})
