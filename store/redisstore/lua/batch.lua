-- A batch is many callers' charges, carried out in order and at one instant.
--
-- Each file of this folder is a module, which join.go wraps so that require finds
-- it. Redis runs a script afresh each time, so a module's variables last for one
-- batch, and one that few batches need is required where it is used. Times are
-- microseconds. Each algorithm mirrors its twin in package memstore.
local record, reply, readTerms, decide = require('record'), require('reply'), require('terms'), require('decide')

-- run carries out a batch as wire.go packs it, and returns the reply. keys are its
-- records and then its sorted sets. The caller must have made a write that a full or
-- read-only server refuses, as main.lua does, so that the batch cannot stop halfway.
local function run(keys, input)
  local now, minTTL, recordCount, termsCount, position = struct.unpack('<ddHH', input)
  local terms = {}
  for i = 1, termsCount do terms[i], position = readTerms(input, position) end
  reply.start(record.load(keys, recordCount, now, minTTL))

  -- A charge is four numbers of two bytes: its record, its sorted set (or 0), its terms
  -- and how many identical callers ask for it. A ninth byte is 1 if the batch then has
  -- no more use for the record. string.byte is quicker than struct.unpack.
  local byte = string.byte
  local function readCharge(at)
    local key, keyHigh, set, setHigh, index, indexHigh, callers, callersHigh, last = byte(input, at, at + 8)
    set = set + setHigh > 0 and keys[recordCount + set + 256 * setHigh]
    return terms[index + 256 * indexHigh], key + 256 * keyHigh, set, last == 1, at + 9, callers + 256 * callersHigh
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
