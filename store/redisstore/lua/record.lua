-- A record is one string with every counter of a rule and key, and its ban, so
-- that one MGET reads a batch and one DEL is a Reset. docs/redis-format.md gives the
-- format, which every later version must read. A counter's shape is
-- 8 * window + algorithm, or 0 for a ban.
local HEADER, PACKED, HEADER_SIZE, RARE_SIZE = '<HddddddBB', '<HddddddBBc0c0', 52, 24
local EXPIRES_AT = 11
local NARROW, WIDE = 6, 16 -- the bytes of a mark

-- A record's TTL ends on the next whole GRAIN, so that most writes to a busy one can keep it.
local GRAIN = 250000

-- These go by index in KEYS: the records as they were read, those to be written,
-- and the end of those that need a new TTL. A record that has several counters is
-- in parts, by shape. One that is changed again and again, as a global rule's is,
-- keeps its marks apart in tails, so that they are not copied each time.
local values, changed, ends, parts, tails = nil, {}, {}, {}, {}
for first = 1, recordCount, 4000 do -- unpack takes about 8,000
  local more = call('MGET', unpack(KEYS, first, recordCount < first + 4000 and recordCount or first + 3999))
  values = values or more
  for i = 1, first > 1 and #more or 0 do values[first + i - 1] = more[i] end
end

-- split returns a record's parts, up to any damage.
local function split(key)
  if parts[key] then return parts[key] end
  local record, counters, pos = (changed[key] or values[key] or '') .. (tails[key] or ''), {}, 1
  while pos + HEADER_SIZE - 1 <= #record do
    local size, shape = unpackAt('<Hd', record, pos)
    if not (size >= HEADER_SIZE and pos + size - 1 <= #record and shape >= 0) then break end
    counters[shape], pos = sub(record, pos, pos + size - 1), pos + size
  end
  parts[key] = counters
  return counters
end

--# open
-- Reads the counter of key and shape, whose own time is t. It is blank if it is
-- new, whole again or damaged. Its marks are the bytes of text from from on, and
-- then added: they are copied only when it is closed, if it is dirty.
local counters = parts[key]
local text = counters and (counters[shape] or '') or changed[key] or values[key] or ''
local t, debt, pending, skew, added, dirty, tail = now, 0, 0, 0, '', false, ''
local size, found, ended, born, at, used, older, rare, width, from
if #text >= HEADER_SIZE then
  size, found, ended, born, at, used, older, rare, width, from = unpackAt(HEADER, text)
  if size == #text then -- the counter is all of it
  elseif found == shape and tails[key] then
    tail = tails[key]
  else
    counters = split(key)
    text, found = counters[shape] or '', nil
    if text ~= '' then size, found, ended, born, at, used, older, rare, width, from = unpackAt(HEADER, text) end
  end
end
local before, expires = '', t
if found == shape then
  if rare > 0 and #text >= HEADER_SIZE + RARE_SIZE then debt, pending, skew, from = unpackAt('<ddd', text, from) end
  before, t, expires = text, t + skew, ended + skew
  if tail ~= '' then text, from = tail, 1 end
  if at > t then -- Redis's clock has stepped back: the counter's own goes on from where it was
    skew, t, dirty = at - now, at, true
  end
end
if not (expires > t and expires - at <= 2 * MAX_SPAN and used >= older and older >= 0 and at >= 0
    and debt >= 0 and skew >= 0 and width >= NARROW and born + at + used + debt + pending + skew < 1e17) then
  t, expires, born, at, used, older, debt, pending, skew = now, now, now, now, 0, 0, 0, 0, 0
  text, from, width, ended = '', 1, NARROW, 0
end

--# set expiry
-- Must follow each change of a checked counter.
if used + debt > 0 then
  --> expire
else
  expires = t
end

--# close
local life = expires - t
if not (life > 0 and life <= 2 * MAX_SPAN) then life = 0 end -- if damaged, Redis would refuse the TTL
if dirty then
  local counter, ending, marks = '', now + life, from == 1 and text or from <= #text and sub(text, from) or ''
  local alone = not counters and (found or shape) == shape
  rare = debt + pending + skew > 0 and 1 or 0
  size = HEADER_SIZE + rare * RARE_SIZE + #marks + #added
  if alone and changed[key] then tails[key], marks, added = life > 0 and marks .. added or nil, '', '' end
  if life > 0 then
    if rare > 0 then marks = pack('<dddc0', debt, pending, skew, marks) end
    counter = pack(PACKED, size, shape, ending, born, at, used, older, rare, width, marks, added)
  end
  if not alone then
    split(key)[shape], counter = counter, ''
  elseif ending - ending % GRAIN ~= ended - ended % GRAIN then
    ends[key] = ending
  end
  changed[key] = counter
end

--# save
local ttls = {} -- as text, which Redis would otherwise make anew for each key
for key, record in pairs(changed) do
  local ending = ends[key]
  if parts[key] then
    record, ending = '', now
    for _, counter in pairs(parts[key]) do
      local its = counter ~= '' and unpackAt('<d', counter, EXPIRES_AT) or 0
      if its > now and its - now <= 2 * MAX_SPAN then record, ending = record .. counter, math.max(ending, its) end
    end
  elseif tails[key] then
    record = record .. tails[key]
  end
  if record == (values[key] or '') then -- it was put back
  elseif record == '' then
    call('DEL', KEYS[key])
  elseif not ending then
    call('SET', KEYS[key], record, 'KEEPTTL')
  else
    local life = ending - ending % GRAIN + GRAIN - now
    local ttl = ttls[life] or ('%d'):format(math.max(math.ceil(life / 1000), minTTL))
    ttls[life] = ttl
    call('SET', KEYS[key], record, 'PX', ttl)
  end
end
