-- A batch is many callers' charges, carried out in order and at one instant.
--
-- Each file of this folder is a module, which join.go wraps so that require finds
-- it. Redis runs a script afresh each time, so a module's variables last for one
-- batch, and one that few batches need is required where it is used. Times are
-- microseconds. Each algorithm mirrors its twin in package memstore.
local record, reply, readTerms, decide = require('record'), require('reply'), require('terms'), require('decide')

local DATES_SIZE = 24

-- run carries out a batch as wire.go packs it, and returns the reply. keys are its
-- records and then its sorted sets. The caller must have made a write that a full or
-- read-only server refuses, as main.lua does, so that the batch cannot stop halfway.
local function run(keys, input)
  local now, minTTL, recordCount, datesCount, termsCount, position = struct.unpack('<ddHHH', input)
  now = record.load(keys, recordCount, now, minTTL)
  reply.start(now)
  local dates = position + 16 - DATES_SIZE -- where number 0 would be
  if datesCount > 0 then
    local from, to = struct.unpack('<dd', input, position)
    if now < from or now >= to then return reply.text() end -- see dates.go
    position = dates + (datesCount + 1) * DATES_SIZE
  end
  local terms = {}
  for i = 1, termsCount do terms[i], position = readTerms(input, position) end

  -- A charge is four numbers of two bytes: its record, its sorted set or dates (or 0), its terms
  -- and how many identical callers ask for it. A ninth byte is 1 if the batch then has
  -- no more use for the record. string.byte is quicker than struct.unpack.
  local byte = string.byte
  local function readCharge(at)
    local key, keyHigh, set, setHigh, index, indexHigh, callers, callersHigh, last = byte(input, at, at + 8)
    local q = terms[index + 256 * indexHigh]
    set = set + setHigh > 0 and (q.calendar and dates + (set + 256 * setHigh) * DATES_SIZE or keys[recordCount + set + 256 * setHigh])
    return q, key + 256 * keyHigh, set, last == 1, at + 9, callers + 256 * callersHigh
  end

  local size = #input
  while position <= size do
    local q, key, set, last, following, callers = readCharge(position)
    if q.decides then
      -- A round answers the callers that fit, and the next round those that do not.
      repeat
        local answered
        answered, position = decide(q, key, set, last, following, callers, q.takes, callers, readCharge)
        if callers > 1 then reply.round(answered) end
        callers = callers - answered
      until callers == 0
    else
      require('amend')(q, key, set)
      if last then record.close(key) end
      position = following
    end
  end
  record.save()
  return reply.text()
end

return run
