-- A companion holds what few counters need, and what a counter's own entry has no
-- field for. It is an entry of its own, which a reader that does not know it keeps.
--
--   since, fresh  see pending.lua
--   reach         a charge from before the counter was born gets a refund from this time on
--   known         the oldest knowledge that Restore has written back
--   restored      what Restore has added, as pairs of a time and an amount, packed newest first
local FIELDS, SIZE = '<Hdddddddd', 66

local companion = {}

-- of returns c's companion, for a change.
function companion.of(c)
  c.companion = c.companion or {since = c.now, fresh = 0, reach = math.huge, known = math.huge, restored = ''}
  return c.companion
end

-- read gives c its companion, from a text that may be nil or left from an earlier life of c.
function companion.read(c, text)
  local pending = 0
  if text and #text >= SIZE then
    local _, _, _, born, since, total, fresh, reach, known = struct.unpack(FIELDS, text)
    if born == c.born and since <= c.now and 0 <= fresh and fresh <= total and total < 1e17 then
      c.companion, pending = {since = since, fresh = fresh, reach = reach, known = known, restored = text:sub(SIZE + 1)}, total
    end
  end
  if pending + c.pending > 0 then require('pending').catchUp(c, pending) end
end

-- pack returns the entry of c's companion, or '' if it has nothing to say.
function companion.pack(c, expires)
  local x = c.companion
  if c.pending == 0 and x.reach == math.huge and x.known == math.huge then return '' end
  local size = SIZE + #x.restored
  return struct.pack(FIELDS, size, c.shape + 0.5, expires, c.born, x.since, c.pending, x.fresh, x.reach, x.known) .. x.restored
end

-- knownOf returns known from a companion's entry.
function companion.knownOf(text) return #text >= SIZE and select(9, struct.unpack(FIELDS, text)) or math.huge end

-- reachBack lets the charges made since a time get refunds from c.
function companion.reachBack(c, time)
  if time < c.born then companion.of(c).reach = math.min(companion.of(c).reach, time) end
end

return companion
