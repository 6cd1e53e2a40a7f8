-- A counter, called c throughout, is the state of any algorithm or of a ban. It is
-- a table of the fields in docs/redis-format.md, and:
--
--   now             the time on its own clock, which never steps back
--   text, from, to  its marks are those bytes of text, followed by added
--   set             the name of its sorted set, or false
--   companion       see companion.lua; false if it has none
--   dirty           it must be written
local pack, unpackAt, sub = struct.pack, struct.unpack, string.sub

local counter = {}

counter.MAX_SPAN = 3153600000000000 -- micros.Max

-- blank makes c a counter that has nothing in it.
function counter.blank(c, now)
  c.now, c.expires, c.born, c.at, c.used, c.older, c.debt, c.pending, c.skew = now, now, now, now, 0, 0, 0, 0, 0
  c.text, c.from, c.to, c.added, c.width, c.companion = '', 1, 0, '', 6, false
end

-- read fills in c from the entry of text that ends at to, if that has c's shape. It
-- returns the entry's expiry, or nothing if the counter is another, idle or damaged.
function counter.read(c, text, position, to, now)
  local size, shape, expires, born, at, used, older, rare, width, from = unpackAt('<HddddddBB', text, position)
  if shape ~= c.shape or position + size - 1 ~= to then return end
  local debt, pending, skew = 0, 0, 0
  if rare > 0 and from + 23 <= to then debt, pending, skew, from = unpackAt('<ddd', text, from) end
  local ownExpiry = expires + skew
  if at > now + skew then skew, c.dirty = at - now, true end -- Redis's clock has stepped back
  if ownExpiry > now + skew and ownExpiry - at <= 2 * counter.MAX_SPAN and used >= older and older >= 0 and at >= 0
      and debt >= 0 and pending >= 0 and skew >= 0 and (width == 6 or width == 16) and born >= 0
      and born + at + used + debt + pending + skew < 1e17 then
    c.now, c.expires, c.born, c.at, c.used, c.older = now + skew, ownExpiry, born, at, used, older
    c.debt, c.pending, c.skew = debt, pending, skew
    c.text, c.from, c.to, c.added, c.width, c.companion = text, from, to, '', width, false
    return expires
  end
end

-- pack returns c's entry, followed by any companion, and its expiry on Redis's
-- clock. An idle counter has no entry.
function counter.pack(c, now)
  local life = c.expires - c.now
  if not (life > 0 and life <= 2 * counter.MAX_SPAN) then return '', now end
  local from, to, added, rare = c.from, c.to, c.added, 0
  local rest = from <= to and sub(c.text, from, to) or ''
  if c.debt + c.pending + c.skew > 0 then rare, rest = 1, pack('<dddc0', c.debt, c.pending, c.skew, rest) end
  local entry = pack('<HddddddBBc0c0', 52 + #rest + #added, c.shape, now + life, c.born, c.at, c.used, c.older, rare, c.width, rest, added)
  if c.companion then entry = entry .. require('companion').pack(c, now + life) end
  return entry, now + life
end

-- renew starts a new life of c, in which no earlier charge has a part.
function counter.renew(c, born) c.born, c.pending, c.companion = born, 0, false end

-- usage returns what c holds, in whole units. A token that is all but there is not missing.
function counter.usage(c, q) return math.ceil(c.used + c.debt - (q.rate < 1e3 and q.rate / 1e9 or 1e-6)) end

return counter
