-- The sliding log keeps its list in a sorted set, scored by time and read a page
-- at a time. While it is open, text is the set's name and a place is a rank.
local page, pageStart

local function readRank(set, rank)
  if not (page and page[rank - pageStart]) then
    local length = rank <= 2 and 2 or 64 -- most calls need only the oldest
    pageStart = math.floor((rank - 1) / length) * length
    page = call('ZRANGE', set, pageStart, pageStart + length - 1)
  end
  local member = page[rank - pageStart]
  if member then return unpackAt('<dd', member) end
end

--# open list
if kind == LOG then
  read, text, from, width, page = readRank, set, 1, 1, nil
  if older > 0 and not read(set, 1) then used, older = used - older, 0 end -- the set was evicted
end

--# push
if kind == LOG then
  if older == 0 then
    call('DEL', set) -- left over from before a Reset
    from = 1
  end
  call('ZADD', set, at, pack('<dd', at, used - older))
  page, dirty = nil, true
end

--# find last
if kind == LOG and older > 0 then last = call('ZCARD', set) end

--# recount
if kind == LOG then
  call('ZREMRANGEBYRANK', set, place - 1, place - 1)
  if count > 0 then call('ZADD', set, time, pack('<dd', time, count)) end
  page = nil
end

--# close list
if kind == LOG then
  if from > 1 then
    call('ZREMRANGEBYRANK', set, 0, from - 2)
    dirty = true
  end
  text, from, width = '', 1, NARROW
end
