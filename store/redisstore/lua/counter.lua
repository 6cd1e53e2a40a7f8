-- A counter, called c throughout, is the state of any algorithm or of a ban. It is
-- a table of the fields in docs/redis-format.md, and:
--
--   now             the time on its own clock, which never steps back
--   text, from, to  its marks are those bytes of text, followed by added
--   set             the name of its sorted set, or false; but see calendar.lua
--   companion       see companion.lua; false if it has none
--   dirty           it must be written
local pack, unpackAt, sub = struct.pack, struct.unpack, string.sub

local MAX_SPAN = 3153600000000000 -- micros.Max
local MAX_LIFE = 2 * MAX_SPAN -- anything longer is damage

-- new returns a table with room for every field, those of record.lua too.
local function new()
  return {
    shape = 0, expires = 0, born = 0, at = 0, used = 0, older = 0, width = 0, debt = 0, pending = 0, skew = 0,
    now = 0, ends = 0, text = '', from = 1, to = 0, added = '', set = false, companion = false,
    dirty = false, next = false, soleExpiry = false,
  }
end

-- blank makes c a counter that has nothing in it.
local function blank(c, now)
  c.now, c.expires, c.born, c.at, c.used, c.older, c.debt, c.pending, c.skew = now, now, now, now, 0, 0, 0, 0, 0
  c.text, c.from, c.to, c.added, c.width, c.companion = '', 1, 0, '', 6, false
end

-- read fills in c from the entry at a position of text, if that has a shape. It returns
-- the entry's expiry and last byte, or nothing if the counter is another, idle or damaged.
local function read(c, text, position, shape, now)
  local size, found, expires, born, at, used, older, rare, width, from = unpackAt('<HddddddBB', text, position)
  local to, debt, pending, skew, time, ownExpiry = position + size - 1, 0, 0, 0, now, expires
  if found ~= shape or size < 52 or to > #text then return end
  if rare > 0 and from + 23 <= to then
    debt, pending, skew, from = unpackAt('<ddd', text, from)
    if not (debt >= 0 and pending >= 0 and skew >= 0 and debt + pending + skew < 1e17) then return end
    time, ownExpiry = now + skew, expires + skew
  end
  if at > time then skew, time, c.dirty = at - now, at, true end -- Redis's clock has stepped back
  if ownExpiry > time and ownExpiry - at <= MAX_LIFE and used >= older and older >= 0 and at >= 0 and born >= 0
      and (width == 6 or width == 16) and born + at + used < 1e17 then
    c.now, c.expires, c.born, c.at, c.used, c.older = time, ownExpiry, born, at, used, older
    c.debt, c.pending, c.skew = debt, pending, skew
    c.text, c.from, c.to, c.added, c.width, c.companion = text, from, to, '', width, false
    return expires, to
  end
end

-- entryOf returns c's entry, followed by any companion, and its expiry on Redis's
-- clock. An idle counter has no entry.
local function entryOf(c, now)
  local life = c.expires - c.now
  if not (life > 0 and life <= MAX_LIFE) then return '', now end
  local from, to, added, rare = c.from, c.to, c.added, 0
  local rest = from <= to and sub(c.text, from, to) or ''
  if c.debt + c.pending + c.skew > 0 then rare, rest = 1, pack('<dddc0', c.debt, c.pending, c.skew, rest) end
  local size = 52 + #rest + #added
  if c.companion then added = added .. require('companion').pack(c, now + life) end
  local format = added ~= '' and '<HddddddBBc0c0' or size > 52 and '<HddddddBBc0' or '<HddddddBB' -- each item takes time
  return pack(format, size, c.shape, now + life, c.born, c.at, c.used, c.older, rare, c.width, rest, added), now + life
end

-- renew starts a new life of c, in which no earlier charge has a part.
local function renew(c, born) c.born, c.pending, c.companion = born, 0, false end

-- usage returns what c holds, in whole units. A token that is all but there is not missing.
local function usage(c, q) return math.ceil(c.used + c.debt - (q.rate < 1e3 and q.rate / 1e9 or 1e-6)) end

return {
  MAX_SPAN = MAX_SPAN, MAX_LIFE = MAX_LIFE,
  new = new, blank = blank, read = read, entryOf = entryOf, renew = renew, usage = usage,
}
