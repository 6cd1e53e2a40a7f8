-- A record is one string with every counter of a rule and key, and its ban, so that
-- one MGET reads a batch. docs/redis-format.md gives the format. Each entry of a
-- record has a shape, which for a counter is 8 * window + algorithm.
--
-- A counter stays open until the batch has no more use for its record, so a busy one
-- is read and packed once. Its table then serves another, since a new one is costly.
local counter = require('counter')
local call, unpackAt, readCounter, entryOf = redis.call, struct.unpack, counter.read, counter.entryOf

local MIN_SIZE = 52 -- of an entry
local GRAIN = 250000 -- a TTL ends on a multiple of this, so that most writes can keep it

local keys, now, minTTL

-- These go by a record's number in keys: its text, its open counters, and if it has
-- changed, when it ends or true to keep its TTL. Counters are linked by their next.
local values, opened, endings = nil, {}, {}
local spare = false

-- load reads the first count of names, and returns the time: Redis's, unless a test gives one.
local function load(names, count, testTime, leastTTL)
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

-- entryAt returns the last byte, shape and expiry of the entry at a position of
-- text, or nothing at its end or at damage.
local function entryAt(text, position)
  if position + MIN_SIZE - 1 > #text then return end
  local size, shape, expires = unpackAt('<Hdd', text, position)
  if size >= MIN_SIZE and position + size - 1 <= #text and shape >= 0 then return position + size - 1, shape, expires end
end

-- search looks for c among the entries of text. It returns c's expiry if it is in use,
-- its companion's text, and whether those two are all there is. first is what
-- reading c at the start of text gave, which need not be done again.
local function search(c, text, first, firstTo)
  local shape, position, expires, companion, sole = c.shape, first and firstTo + 1 or 1, first, nil, true
  while true do
    local to, found = entryAt(text, position)
    if not to then return expires, companion, sole end
    if found == shape then
      expires = readCounter(c, text, position, shape, now)
    elseif found == shape + 0.5 then
      companion = text:sub(position, to)
    else
      sole = false
    end
    position = to + 1
  end
end

-- open returns a record's counter of a shape, which is blank if it is new, idle or damaged.
local function open(key, shape, set)
  local first = opened[key]
  local c = first
  while c do
    if c.shape == shape then
      if c.expires <= c.now then counter.blank(c, now) end
      c.set = set
      return c
    end
    c = c.next
  end
  c = spare or counter.new()
  spare, opened[key] = c.next, c
  c.shape, c.set, c.next, c.dirty = shape, set, first, false

  local text, expires, companion, sole = values[key], nil, nil, true
  if text and #text >= MIN_SIZE then
    local to
    expires, to = readCounter(c, text, 1, shape, now)
    if to ~= #text then expires, companion, sole = search(c, text, expires, to) end -- usually c is all of it
  end
  if not expires then
    counter.blank(c, now)
  elseif companion or c.pending > 0 then
    require('companion').read(c, companion)
  end
  c.soleExpiry = sole and (expires or 0) -- false if the record holds others
  return c
end

-- mayHold reports whether a record may have a counter of a shape. It is quick to
-- say no for the usual record, whose only counter is open.
local function mayHold(key, shape)
  local c = opened[key]
  return not (c and c.soleExpiry and not c.next and c.shape ~= shape)
end

-- entries is an iterator. It returns the last and first byte, the shape and the expiry
-- of the next entry after byte to that has not expired.
local function entries(text, to)
  while true do
    local position = to + 1
    local shape, expires
    to, shape, expires = entryAt(text, position)
    if not to or expires > now and expires - now <= counter.MAX_LIFE then return to, position, shape, expires end
  end
end

-- merge returns a record's text with its open counters as they now are, and when it ends.
local function merge(text, first)
  local kept, ending = '', now
  for to, from, shape, expires in entries, text, 0 do
    local c = first
    while c and not (c.dirty and (c.shape == shape or c.shape + 0.5 == shape)) do c = c.next end
    if not c then kept, ending = kept .. text:sub(from, to), math.max(ending, expires) end
  end
  local written, c = '', first
  while c do
    if c.dirty then
      local entry, expires = entryOf(c, now)
      written, ending = entry .. written, expires > ending and expires or ending
    end
    c = c.next
  end
  return kept .. written, ending
end

local function milliseconds(life) return math.max(math.ceil(life / 1000), minTTL) end

-- close packs a record's open counters, which must not be used afterwards.
local function close(key)
  local c, changes, changed, last = opened[key], 0, nil, nil
  local first = c
  while c do
    if c.dirty then
      changes, changed = changes + 1, c
      if c.set and c.shape % 8 ~= 7 then
        call('PEXPIRE', c.set, c.expires > c.now and milliseconds(math.min(c.expires - c.now, counter.MAX_LIFE)) or 0)
      end
    end
    last, c = c, c.next
  end
  local before = changes == 1 and changed.soleExpiry
  if before then
    local text, ending = entryOf(changed, now)
    values[key], endings[key] = text, ending - ending % GRAIN == before - before % GRAIN and not endings[key] or ending
  elseif changed then
    values[key], endings[key] = merge(values[key] or '', first)
  end
  if last then last.next, spare, opened[key] = spare, first, false end
end

-- each calls visit with the shape and text of each entry of a closed record.
local function each(key, visit)
  local text = values[key] or ''
  for to, from, shape in entries, text, 0 do visit(shape, text:sub(from, to)) end
end

-- wipe empties a record that is not open.
local function wipe(key) values[key], endings[key] = '', now end

-- save writes the records that have changed. All must be closed.
local function save()
  local ttls = {} -- a TTL as text, which Redis would otherwise make anew for each key
  for key = 1, #values do
    local ending, text = endings[key], values[key]
    if ending and text == '' then
      call('DEL', keys[key])
    elseif ending == true then
      call('SET', keys[key], text, 'KEEPTTL')
    elseif ending then
      local life = ending - ending % GRAIN + GRAIN - now
      local ttl = ttls[life] or ('%d'):format(milliseconds(life))
      ttls[life] = ttl
      call('SET', keys[key], text, 'PX', ttl)
    end
  end
end

return {load = load, open = open, mayHold = mayHold, close = close, each = each, wipe = wipe, save = save}
