-- A ban is the counter of shape 0, and ends when that expires.
local record = require('record')

local ban = {}

function ban.left(key)
  if not record.mayHold(key, 0) then return 0 end
  local c = record.open(key, 0, false)
  return c.expires - c.now
end

-- impose makes a key's ban last at least so long. It returns what is left of the
-- ban, and its counter if that has changed.
function ban.impose(key, length)
  local c = record.open(key, 0, false)
  if length <= c.expires - c.now then return c.expires - c.now end
  c.at, c.expires, c.used, c.dirty = c.now, c.now + length, 1, true
  return length, c
end

return ban
