-- The ops that decide nothing, on a quota. See calendar.lua, and package store for what each means.
local calendar, companion, record, reply = require('calendar'), require('companion'), require('record'), require('reply')

local SETTLE, RESTORE, CREDIT = 2, 4, 5
local MAX_CREDIT, MAX_USED = 1e14, 1e15 -- as in package store

-- isOver reports whether the charge names a period that has ended.
local function isOver(c, q) return q.span > 0 and q.span <= c.now end

local function settle(c, q, key)
  local receipt, change = q.receipt, q.final - q.cost
  if receipt == 0 and q.cost == 0 then
    if isOver(c, q) or q.age > require('tombstone').age(key) then return 1 end
    receipt = c.now
  elseif receipt < c.born and q.pendingBelow > 0 then -- an estimate that is not in the counter
    local lost = q.span > c.now and c.now - receipt < require('tombstone').age(key) -- and not ended or reset
    change = lost and q.final or math.max(change, 0)
  elseif receipt < c.born then
    if not (c.companion and receipt >= c.companion.reach) then change = math.max(change, 0) end
  elseif q.pendingBelow > 0 then
    c.older = math.max(c.older - q.cost, 0)
    if c.pending > 0 then require('pending').settle(c, q.cost, receipt) end
  end
  c.used = math.max(c.used + change, 0)
  return receipt
end

-- As in restore.lua, each caller adds only what it knows beyond the others. Here the
-- companion's restored is the usage and the credit that they have added.
--
-- A counter that has survived lacks the latest, and its estimates may have been settled since.
-- It is born again without them, as if the rest of it had been restored.
local function restore(c, q, key, credit, alerted)
  local sinceReset, known = require('tombstone').age(key), c.now - q.known
  if q.known >= sinceReset or q.span <= c.now then return end
  local x, used, credited = companion.of(c), 0, 0
  if c.born <= known and c.born < c.now then
    used, credited, known = c.used - c.older, credit, c.born
    c.born, c.used, c.older, c.pending, x.fresh = c.now, used, 0, 0, 0
  else
    if #x.restored >= 16 then used, credited = struct.unpack('<dd', x.restored) end
    c.ends = q.span
  end
  c.used, credit = c.used + math.max(q.cost - used, 0), credit + math.max(q.credit - credited, 0)
  x.restored = struct.pack('<dd', math.max(q.cost, used), math.max(q.credit, credited))
  companion.reachBack(c, math.max(q.began, c.now - sinceReset))
  x.known = math.min(x.known, known)
  calendar.setGrant(c, math.min(credit, MAX_CREDIT), math.max(alerted, q.alerted))
end

local repeated = false -- the credit that comes next has been given before

-- note carries out the charge that stands for a credit's id.
local function note(q, key)
  local ban = require('ban')
  local left = ban.left(key)
  repeated = left > 0
  reply.period(0, 0, 0, not repeated, 0)
  reply.amended(0, repeated and left or (ban.impose(key, q.ban or 0)), 0)
end

local function amend(q, key, dates)
  if not q.calendar then return note(q, key) end
  local c, receipt, taken = record.open(key, q.shape, dates), q.receipt, false
  calendar.check(c, q, 1)
  local credit, alerted = calendar.grant(c)
  if q.op == SETTLE then
    receipt = settle(c, q, key)
  elseif q.op == RESTORE then
    restore(c, q, key, credit, alerted)
  elseif q.op == CREDIT then
    taken, repeated = not (repeated or isOver(c, q)), false
    if taken then calendar.setGrant(c, math.min(math.max(credit + q.final, 0), MAX_CREDIT), alerted) end
  else
    local open = q.pendingBelow > 0 and c.pending or c.older
    taken = q.final > alerted and (c.used - open) * 100 >= q.final * (q.n + credit)
    if taken then calendar.setGrant(c, credit, q.final) end
  end
  c.used = math.min(c.used, MAX_USED)
  c.older, c.dirty = math.min(c.older, c.used), true
  c.expires = (c.used > 0 or c.from <= c.to) and c.ends or c.now
  calendar.tell(c, taken)
  reply.amended(c.used, c.ends - c.now, receipt)
end

return amend
