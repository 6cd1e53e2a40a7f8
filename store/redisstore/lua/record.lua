-- A record is one string with every counter of a rule and key, and its ban, so that
-- one MGET reads a batch. docs/redis-format.md gives the format. Each entry of a
-- record has a shape, which for a counter is 8 * window + algorithm.
--
-- A counter stays open until the batch has no more use for its record, so a busy one
-- is read and packed once. Its table then serves another, since a new one is costly.
--
-- This module is required only after stored:load and stored:start.
local counter, stored = require('counter'), require('stored')
local unpackAt, readCounter, entryOf = struct.unpack, counter.read, counter.entryOf

local MIN_SIZE = 52 -- of an entry

-- A record's open counters are linked by their next.
local now, values, opened, spare = stored.now, stored.texts, stored.opened, false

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

-- close packs a record's open counters, which must not be used afterwards.
local function close(key)
  local c, changes, changed, last = opened[key], 0, nil, nil
  local first = c
  while c do
    if c.dirty then
      changes, changed = changes + 1, c
      if c.set and c.shape % 8 ~= 7 then
        redis.call('PEXPIRE', c.set, c.expires > c.now and stored:ttl(math.min(c.expires - c.now, counter.MAX_LIFE)) or 0)
      end
    end
    last, c = c, c.next
  end
  local before = changes == 1 and changed.soleExpiry
  if before then
    local text, ending = entryOf(changed, now)
    stored:put(key, text, ending, before)
  elseif changed then
    local text, ending = merge(values[key] or '', first)
    stored:put(key, text, ending, 0)
  end
  if last then last.next, spare, opened[key] = spare, first, false end
end

-- each calls visit with the shape and text of each entry of a closed record.
local function each(key, visit)
  local text = values[key] or ''
  for to, from, shape in entries, text, 0 do visit(shape, text:sub(from, to)) end
end

-- wipe empties a record that is not open.
local function wipe(key) stored:put(key, '', now, 0) end

return {open = open, mayHold = mayHold, close = close, each = each, wipe = wipe}
