-- The sliding window and the sliding log are one algorithm. They differ in which
-- requests share a mark, and in where the list is kept: marks.lua and log.lua each
-- give read and the sections that change it.

--# record
-- Adds amount at time. A shared mark takes the later time.
if used > older and time - at > (time - born) % slice then -- the newest mark is in an earlier slice
  --> push
  older = used
end
at, used = time, used + amount

--# freed
-- Sets freed to when so many units will have left.
local rounds, marks, place = 0, added == '' and text or text .. added, from
if units > used then
  rounds = math.floor((units - 1) / used)
  units = units - rounds * used
end
local freed, count = at, 0
while units <= older and units > 0 do
  freed, count = read(marks, place, width, at)
  units, place = units - count, place + width
end
freed = freed + math.min((rounds + 1) * window, MAX_SPAN)

--# check
local read = readMark
if kind <= LOG then
  --> open list
  while used > 0 do
    local time, count = at, used
    if older > 0 then time, count = read(text, from, width, at) end
    if time + window > t then break end
    if older > 0 then older, from = older - count, from + width end
    used = used - count
    if debt > 0 then -- it takes the place of what has left
      local amount, time, slice = math.min(debt, count), time + window, 1
      debt = debt - amount
      --> record
      text, added = text .. added, ''
    end
  end
  left = q[N] - used - debt
  if not (asked <= left) then
    verdict = EXCEEDED
    if asked <= q[N] then
      local units = asked - left
      --> freed
      wait = freed - t
    end
  end
end

--# add
if kind <= LOG then
  local time, slice = t, q[SLICE]
  --> record
end

--# refund
if kind <= LOG then
  local last = from - width
  --> find last
  local place = last + width
  while place > from and read(text, place - width, width, at) >= q[RECEIPT] do place = place - width end
  if place <= last then
    local time, count = read(text, place, width, at)
    amount = math.min(amount, count)
    used, older, count = used - amount, older - amount, count - amount
    --> recount
  elseif at >= q[RECEIPT] then
    used = used - math.min(amount, used - older)
    if used == older and older > 0 then -- the last of the list is now the newest
      local time, count = read(text, last, width, at)
      at, older, place, count = time, older - count, last, 0
      --> recount
    end
  end
end

--# expire
if kind <= LOG then
  expires = at + window
  if debt > 0 then
    local units = used + debt
    --> freed
    expires = freed
  end
end
