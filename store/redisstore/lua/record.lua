-- A record is one string with every counter of a rule and key, and its ban, so that
-- one MGET reads a batch. docs/redis-format.md gives the format. Each entry of a
-- record has a shape, which for a counter is 8 * window + algorithm.
--
-- A counter stays open until the batch has no more use for its record, so a busy one
-- is read and packed once. Its table then serves another, since a new one is costly.
local counter = require('counter')
local call, unpackAt, readCounter, packCounter = redis.call, struct.unpack, counter.read, counter.pack

local MIN_SIZE = 52 -- of an entry
local GRAIN = 250000 -- a TTL ends on a multiple of this, so that most writes can keep it

local keys, now, minTTL

-- These go by a record's number in keys: its text, its open counters, and if it has
-- changed, when it ends or true to keep its TTL. Counters are linked by their next.
local values, opened, endings = nil, {}, {}
local spare = false

local record = {}

-- load reads the first count of names, and returns the time: Redis's, unless a test gives one.
function record.load(names, count, testTime, leastTTL)
  keys, now, minTTL = names, testTime, leastTTL
  if now == 0 then
    local time = call('TIME')
    now = time[1] * 1000000 + time[2]
  end
  values = call('MGET', unpack(keys, 1, math.min(count, 4000))) -- unpack takes about 8,000
  for first = 4001, count, 4000 do
    local more = call('MGET', unpack(keys, first, math.min(count, first + 3999)))
    for i = 1, #more do values[first + i - 1] = more[i] end
  end
  return now
end

-- requireRoom is a write that changes nothing, and that a full server refuses. Once
-- a script has written, even to delete, Redis lets it use any amount of memory.
function record.requireRoom() call('SET', keys[1], '', 'PX', 1, values[1] and 'NX' or 'XX') end

-- entryAt returns the last byte, shape and expiry of the entry at a position of
-- text, or nothing at its end or at damage.
local function entryAt(text, position)
  if position + MIN_SIZE - 1 > #text then return end
  local size, shape, expires = unpackAt('<Hdd', text, position)
  if size >= MIN_SIZE and position + size - 1 <= #text and shape >= 0 then return position + size - 1, shape, expires end
end

-- search looks for c and its companion among the entries of text, and reports
-- whether c is in use. It returns the companion's text too, if there is one.
local function search(c, text)
  local position, found, companion = 1, false, nil
  while true do
    local to, shape = entryAt(text, position)
    if not to then return found, companion end
    if shape == c.shape then found = readCounter(c, text, position, to, now) end
    if shape == c.shape + 0.5 then companion = text:sub(position, to) end
    position = to + 1
  end
end

-- open returns a record's counter of a shape, which is blank if it is new, idle or damaged.
function record.open(key, shape, set)
  local first = opened[key]
  local c = first
  while c and c.shape ~= shape do c = c.next end
  if c then
    if c.expires <= c.now then counter.blank(c, now) end
    return c
  end
  c = spare or {}
  spare, opened[key] = c.next, c
  c.shape, c.set, c.next, c.dirty = shape, set, first, false

  local text, companion = values[key], nil
  local sole = text and #text >= MIN_SIZE and readCounter(c, text, 1, #text, now) -- as is usual
  local found = sole
  if text and not sole then found, companion = search(c, text) end
  if not found then
    counter.blank(c, now)
  elseif companion or c.pending > 0 then
    require('companion').read(c, companion)
  end
  c.soleExpiry = sole
  return c
end

-- each calls visit with the shape, expiry and text of each of a record's entries that has not expired.
function record.each(key, visit)
  local text, position = values[key] or '', 1
  while true do
    local to, shape, expires = entryAt(text, position)
    if not to then return end
    if expires > now and expires - now <= 2 * counter.MAX_SPAN then visit(shape, expires, text:sub(position, to)) end
    position = to + 1
  end
end

-- merge returns a record's text with its open counters as they now are, and when it ends.
local function merge(key, first)
  local text, ending, replaced, c = '', now, {}, first
  while c do
    if c.dirty then
      local entry, expires = packCounter(c, now)
      text, ending = entry .. text, math.max(ending, expires)
      replaced[c.shape], replaced[c.shape + 0.5] = true, true
    end
    c = c.next
  end
  local kept = ''
  record.each(key, function(shape, expires, entry)
    if not replaced[shape] then kept, ending = kept .. entry, math.max(ending, expires) end
  end)
  return kept .. text, ending
end

local function milliseconds(life) return math.max(math.ceil(life / 1000), minTTL) end

-- close packs a record's open counters, which must not be used afterwards.
function record.close(key)
  local first = opened[key]
  if not first then return end
  local c, dirty = first, false
  local last
  repeat
    if c.dirty then
      dirty = true
      if c.set then call('PEXPIRE', c.set, c.expires > c.now and milliseconds(math.min(c.expires - c.now, 2 * counter.MAX_SPAN)) or 0) end
    end
    last, c = c, c.next
  until not c

  if dirty and first == last and (first.soleExpiry or not values[key]) then
    local text, ending = packCounter(first, now)
    local before = not endings[key] and first.soleExpiry or 0
    values[key], endings[key] = text, ending - ending % GRAIN == before - before % GRAIN or ending
  elseif dirty then
    values[key], endings[key] = merge(key, first)
  end
  last.next, spare, opened[key] = spare, first, false
end

-- wipe empties a record that is not open.
function record.wipe(key) values[key], endings[key] = '', now end

-- save writes the records that have changed. All must be closed.
function record.save()
  local ttls, emptied = {}, nil -- a TTL as text, which Redis would otherwise make anew for each key
  for key = 1, #values do
    local ending, text = endings[key], values[key]
    if ending and text == '' then
      emptied = emptied or {}
      emptied[#emptied + 1] = keys[key]
    elseif ending == true then
      call('SET', keys[key], text, 'KEEPTTL')
    elseif ending then
      local life = ending - ending % GRAIN + GRAIN - now
      local ttl = ttls[life] or ('%d'):format(milliseconds(life))
      ttls[life] = ttl
      call('SET', keys[key], text, 'PX', ttl)
    end
  end
  if emptied then
    call('SET', emptied[1], '', 'XX') -- see requireRoom
    for _, name in ipairs(emptied) do call('DEL', name) end
  end
end

return record
