-- The ops that decide nothing: Settle, Ban, Restore, Credit, Alert and the renewal of a lease.
local counter, record, reply = require('counter'), require('record'), require('reply')

local SETTLE, BAN, RESTORE, CREDIT, RENEW = 2, 3, 4, 5, 255

-- amend carries out q.op on one charge.
local function amend(q, key, set)
  local op, algorithm = q.op, q.algorithm
  if op == BAN then return reply.amended(0, (require('ban').impose(key, q.ban or 0)), 0) end
  if op == RESTORE and not q.shape then return reply.amended(0, require('restore').ban(q, key), 0) end
  if op == CREDIT or algorithm and q.calendar then return require('period')(q, key, set) end
  if not algorithm then return reply.amended(0, 0, q.receipt) end

  local c, receipt = record.open(key, q.shape, set), q.receipt
  if op == SETTLE then
    receipt = require('settle')(c, q, key)
  elseif op == RESTORE then
    require('restore').counter(c, q, key)
  elseif op == RENEW then
    algorithm.check(c, q, 1)
    algorithm.add(c, q)
  else
    error('weir: the script has no op ' .. op)
  end
  c.expires, c.dirty = c.used + c.debt > 0 and algorithm.expiry(c, q) or c.now, true
  reply.amended(counter.usage(c, q), algorithm.describe and algorithm.describe(c, q, 0) or c.expires - c.now, receipt)
end

return amend
