-- A tombstone says when a record was last reset, so that nothing from before then is
-- written back. It has a counter's fields: at is that time, and its marks name the
-- latest Resets, so that one that is sent again is known.
local record = require('record')

local tombstone = {SHAPE = 0.25, LIFE = 3600000000}

-- age returns how long ago a record was reset.
function tombstone.age(key)
  if not record.mayHold(key, tombstone.SHAPE) then return math.huge end
  local c = record.open(key, tombstone.SHAPE, false)
  return c.used > 0 and c.now - c.at or math.huge
end

return tombstone
