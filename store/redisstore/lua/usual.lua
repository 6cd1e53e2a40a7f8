-- The usual decision: a Take that fits, on windows that are each alone in their record
-- and have no debt or pending cost. It goes from the old text straight to the new, which
-- saves over a quarter of Redis's work. Whatever else it meets, damage too, it leaves untouched for
-- calls.lua, which would have done just the same with the usual.

-- readTerms returns what is needed of the terms at a position, or false if they are not usual.
local function readTerms(input, position)
  local isUsual, number, more, window, slice, n, cost, span, pendingBelow = struct.unpack('<BBBdddddd', input, position)
  return isUsual == 1 and {
    sliding = number == 1, more = more == 1, shape = 8 * window + number, window = window + span,
    slice = slice, n = n, cost = cost, leaves = pendingBelow,
  }
end

-- slide returns a sliding window's entry with cost added, and what is then used.
-- It is slide, check and add of sliding.lua, on the narrow marks of marks.lua.
local function slide(q, cost, now, text, born, at, used, older)
  local from, gone = 53, now - q.window
  while older > 0 do
    if from + 5 > #text then return end
    local low, count = struct.unpack('<I4H', text, from)
    local time = at - (at - low) % 2 ^ 32
    if not (time >= 0 and count >= 1 and count <= older) then return end
    if time > gone then break end
    from, used, older = from + 6, used - count, older - count
  end
  local marks, newest = older > 0 and text:sub(from) or '', used - older
  used = used + cost
  if newest > 0 and now - at > (now - born) % q.slice then -- the newest mark is in an earlier slice
    if newest > 65535 then return end
    return struct.pack('<HddddddBBc0I4H', 58 + #marks, q.shape, now + q.window, born, now, used, older + newest, 0, 6,
      marks, at % 2 ^ 32, newest), used
  end
  return struct.pack('<HddddddBBc0', 52 + #marks, q.shape, now + q.window, born, now, used, older, 0, 6, marks), used
end

-- charge returns a record's text with cost added, what is then used, and when the
-- record ends now and did before. counter.lua reads the same fields.
local function charge(q, cost, now, text)
  local size, shape, expires, born, at, used, older, rare, width
  if text then
    if #text < 52 then return end
    size, shape, expires, born, at, used, older, rare, width = struct.unpack('<HddddddBB', text)
    if not (size == #text and shape == q.shape and rare == 0 and width == 6 and at <= now and expires == at + q.window
        and used >= older and older >= 0 and at >= 0 and born >= 0 and born + at + used < 1e17) then return end
  end
  if not text or expires <= now then expires, born, at, used, older = 0, now, now, 0, 0 end
  if q.sliding then
    text, used = slide(q, cost, now, text, born, at, used, older)
    return text, used, now + q.window, expires
  end
  return struct.pack('<HddddddBB', 52, q.shape, at + q.window, born, at, used + cost, 0, 0, 6), used + cost, at + q.window, expires
end

-- usual returns a function that takes the decision at a position of input if it is a
-- usual one, and then returns the position after it. Its arguments are those of calls.lua.
local function usual(input, termsAt, termsSize)
  local stored, reply, terms = require('stored'), require('reply'), {nil}

  local function take(position, isFirst)
    local key, keyHigh, _, _, index, indexHigh, callers, callersHigh = input:byte(position, position + 7)
    key, index, callers, position = key + 256 * keyHigh, index + 256 * indexHigh, callers + 256 * callersHigh, position + 9
    local q, opened, now = terms[index], stored.opened, stored.now
    if q == nil then
      q = readTerms(input, termsAt + (index - 1) * termsSize)
      terms[index] = q
    end
    if not q or opened[key] then return end
    local text, used, ending, before = charge(q, q.cost * callers, now, stored.texts[key])
    if not text or q.n - used < q.leaves then return end
    if q.more then -- all fit before any is taken, and results are in reverse order
      opened[key] = true
      position = take(position, false)
      opened[key] = false
      if not position then return end
    end
    stored:put(key, text, ending, before)
    reply.taken(q.n - used, ending - now)
    if isFirst and callers > 1 then reply.round(callers) end
    return position
  end
  return take
end

return usual
