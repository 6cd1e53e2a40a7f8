-- ban makes a key's ban last at least so long, and returns what is left of it.
local function ban(key, length)
  local shape, set = 0, nil
  --> open
  if length > expires - t then at, expires, used, dirty = t, t + length, 1, true end
  --> close
  return life
end

local function impose(_, key, _, q) ban(key, q[BAN_FOR]) end

-- In a batch that has bans, a visit also looks at the key's.
local count = visit
function visit(op, key, set, q, times, take)
  if q[BAN_FOR] == 0 then return count(op, key, set, q, times, take) end
  local banLeft = ban(key, 0)
  if banLeft == 0 then
    local result, fit, was, wasTail, excess = count(op, key, set, q, times, take)
    if not (excess and q[STARTS_BAN] > 0 and op == TAKE) then return result, fit, was, wasTail end
    banLeft = ban(key, q[BAN_FOR])
  end
  return count(op, key, set, q, times, false, banLeft)
end
