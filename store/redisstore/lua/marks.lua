-- A sliding counter's newest mark is (at, used - older). The others are a list,
-- oldest first, whose places are width apart. The sliding window keeps it in text.
--
-- A narrow mark has only the low bits of its time, which at makes whole again.
-- Where that or its count is too little, the list is wide.
local WRAP, MAX_NARROW_COUNT = 4294967296, 65535

local function readMark(text, place, width, at)
  if width ~= NARROW then return unpackAt('<dd', text, place) end
  local low, count = unpackAt('<I4H', text, place)
  return at - (at - low) % WRAP, count
end

--# push
if kind == WINDOW then
  if older == 0 then text, from, width = '', 1, window < WRAP and NARROW or WIDE end
  if width == NARROW and used - older > MAX_NARROW_COUNT then
    local wide = ''
    for place = from, #text, NARROW do wide = pack('<c0dd', wide, readMark(text, place, NARROW, at)) end
    text, from, width = wide, 1, WIDE
  end
  added = width == NARROW and pack('<I4H', at % WRAP, used - older) or pack('<dd', at, used - older)
end

--# find last
if kind == WINDOW and older > 0 then last = #text + 1 - width end

--# recount
-- Gives the mark at place, which has this time, a new count. One of 0 removes it.
if kind == WINDOW then
  local mark = count == 0 and '' or width == NARROW and pack('<I4H', time % WRAP, count) or pack('<dd', time, count)
  text, from = sub(text, from, place - 1) .. mark .. sub(text, place + width), 1
end
