-- A batch is many callers' charges, carried out in order and at one instant.
--
-- Each file of this folder is a module, which join.go wraps so that require finds
-- it. Redis runs a script afresh each time, so a module's variables last for one
-- batch, and one that few batches need is required where it is used. Times are
-- microseconds. Each algorithm mirrors its twin in package memstore.
local TERMS_SIZE = 95

-- run carries out a batch as pack.go packs it, and returns a reply that begins with number
-- and count. The caller must have loaded the records, and made a write that a full or
-- read-only server refuses, so that the batch cannot stop halfway.
local function run(input, number, count)
  local stored, reply = require('stored'), require('reply')
  local now, minTTL, datesSize, allTermsSize, datesAt = struct.unpack('<ddI4I4', input)
  local termsAt = datesAt + datesSize
  local position = termsAt + allTermsSize
  now = stored:start(now, minTTL)
  reply.start(number, count, now)
  if datesSize > 0 then
    local from, to
    from, to, datesAt = struct.unpack('<dd', input, datesAt)
    if now < from or now >= to then return reply.text() end -- see dates.go
  end

  local size, takeUsual, carryOut = #input, require('usual')(input, termsAt, TERMS_SIZE), nil
  while position <= size do
    local following = takeUsual(position, true)
    if not following then
      carryOut = carryOut or require('calls')(input, termsAt, TERMS_SIZE, datesAt)
      following = carryOut(position)
    end
    position = following
  end
  stored:save()
  return reply.text()
end

return run
