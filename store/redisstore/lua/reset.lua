-- The script that resets the record that its last key names. It returns 1 if anything was in
-- use, and the time of the Reset. A sorted set means nothing without its record, and is left to expire.
--
-- With an earlier time, it replays a Reset that Redis has lost. What was charged since
-- then stays, unless a snapshot or Restore has mixed it with what is older.
local stored = require('stored')

local CALL, CALL_SIZE, MAX_CALLS = '<dB', 9, 4 -- a Reset's id, and what it found
local BORN = 19 -- where a counter's entry has it

local testTime, minTTL, id, earlier = struct.unpack('<dddd', ARGV[1])
local now = stored:start(testTime, minTTL)
stored:load(#KEYS - 1)
local companion, record, tombstone = require('companion'), require('record'), require('tombstone')

local old = record.open(1, tombstone.SHAPE, false)
local last, calls = old.used > 0 and old.at or 0, old.text:sub(old.from, old.to)
for position = 1, #calls - CALL_SIZE + 1, CALL_SIZE do
  local its, found = struct.unpack(CALL, calls, position)
  if its == id then return {found, last} end
end
record.close(1)

local time = earlier > 0 and math.min(earlier, now) or now
if earlier > 0 and earlier <= last then return {0, last} end
local inUse, stale = false, false
record.each(1, function(shape, entry)
  if shape % 1 == 0 then inUse, stale = true, stale or struct.unpack('<d', entry, BORN) < time end
  stale = stale or shape % 1 == 0.5 and companion.knownOf(entry) <= time
end)
local wipes = earlier == 0 or stale
if wipes then record.wipe(1) end

local c, found = record.open(1, tombstone.SHAPE, false), wipes and inUse and 1 or 0
c.at, c.used, c.expires, c.dirty = time, 1, c.now + tombstone.LIFE, true
c.to, c.added = 0, struct.pack(CALL, id, found) .. calls:sub(1, (MAX_CALLS - 1) * CALL_SIZE)
record.close(1)
stored:save()
return {found, time}
