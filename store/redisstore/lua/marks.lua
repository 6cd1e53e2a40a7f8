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

--# pack mark
local mark = width == NARROW and pack('<I4H', time % WRAP, count) or pack('<dd', time, count)

--# push
if kind == WINDOW then
  local time, count = at, used - older
  if older == 0 then text, from, width = '', 1, window < WRAP and NARROW or WIDE end
  if width == NARROW and count > MAX_NARROW_COUNT then
    local wide = ''
    for place = from, #text, NARROW do wide = pack('<c0dd', wide, readMark(text, place, NARROW, at)) end
    text, from, width = wide, 1, WIDE
  end
  --> pack mark
  added = mark
end

--# find last
if kind == WINDOW and older > 0 then last = #text + 1 - width end

--# recount
-- Gives the mark at place, which has this time, a new count. One of 0 removes it.
if kind == WINDOW then
  --> pack mark
  text, from = sub(text, from, place - 1) .. (count == 0 and '' or mark) .. sub(text, place + width), 1
end
