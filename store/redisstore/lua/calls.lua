-- Any call of a batch: a decision, or one charge of another op.
local record, reply, decide = require('record'), require('reply'), require('decide')
local readTerms, readAmounts = require('terms').read, require('terms').readAmounts

local DATES_SIZE = 24

-- calls returns a function that carries out the call at a position of input, and returns the position
-- after it. The batch's terms begin at termsAt, and its dates at datesAt.
local function calls(input, termsAt, termsSize, datesAt)
  local terms, firstRecord = {}, require('stored').skipped + 1

  -- A charge is four numbers of two bytes: its record, its sorted set or dates (or 0), its terms
  -- and how many identical callers ask for it. A ninth byte is 1 if the batch then has
  -- no more use for the record. Any amounts follow. string.byte is quicker than struct.unpack.
  local byte = string.byte
  local function readCharge(at)
    local key, keyHigh, set, setHigh, index, indexHigh, callers, callersHigh, last = byte(input, at, at + 8)
    index, set = index + 256 * indexHigh, set + 256 * setHigh
    local q = terms[index] or readTerms(input, termsAt + (index - 1) * termsSize)
    terms[index], set = q, set > 0 and (q.calendar and datesAt + (set - 1) * DATES_SIZE or KEYS[firstRecord - set])
    return q, key + 256 * keyHigh, set, last == 1, at + 9, callers + 256 * callersHigh
  end

  return function(position)
    local q, key, set, last, following, callers = readCharge(position)
    if not q.decides then
      following = readAmounts(q, following)
      require('amend')(q, key, set)
      if last then record.close(key) end
      return following
    end
    -- A round answers the callers that fit, and the next round those that do not.
    repeat
      local answered
      answered, position = decide(q, key, set, last, following, callers, q.takes, callers, readCharge)
      if callers > 1 then reply.round(answered) end
      callers = callers - answered
    until callers == 0
    return position
  end
end

return calls
