-- Restore writes back what Redis has lost. Several instances know of the same usage, so
-- the companion keeps what has been restored, and each adds only what it knows beyond that.
local companion, tombstone = require('companion'), require('tombstone')

local STEP, STEP_SIZE, MAX_STEPS = '<dd', 16, 64 -- a time and an amount in the companion's restored

local restore = {}

-- firstStep returns the time and amount that a counter with no marks has had restored.
local function firstStep(c)
  local restored = companion.of(c).restored
  if #restored < STEP_SIZE then return c.now, 0 end
  return struct.unpack(STEP, restored)
end

local function restoreBucket(c, q)
  local time, amount = firstStep(c)
  local missing = q.cost - math.max(amount - (c.now - time) / 1e6 * q.rate, 0)
  if missing <= 0 then return end
  q.algorithm.backdate(c, q, missing, c.now)
  c.companion.restored = struct.pack(STEP, c.now, q.cost)
end

-- What was charged since the loss belongs to the window that began at time.
local function restoreFixed(c, q, time)
  local _, amount = firstStep(c)
  if q.cost <= amount then return end
  q.algorithm.backdate(c, q, q.cost - amount, time)
  c.at, c.companion.restored = math.min(c.at, time), struct.pack(STEP, time, q.cost)
end

-- If less than q.cost has been restored from time on, the rest is first looked for
-- among older steps: it is the same usage, which this caller knows to be newer.
local function restoreSliding(c, q, time)
  local backdate, steps = require('backdate'), companion.of(c).restored
  local missing, position = q.cost, 1
  while position + STEP_SIZE - 1 <= #steps do
    local at, amount = struct.unpack(STEP, steps, position)
    if at < time then break end
    missing, position = missing - amount, position + STEP_SIZE
  end
  if missing <= 0 then return end

  local newer, part = steps:sub(1, position - 1) .. struct.pack(STEP, time, missing), ''
  while missing > 0 and position + STEP_SIZE - 1 <= #steps do
    local at, amount = struct.unpack(STEP, steps, position)
    if at + q.window <= c.now then break end
    local moved = math.min(amount, missing)
    backdate.insert(c, q, backdate.remove(c, q, moved, at, time), time)
    if moved < amount then part = struct.pack(STEP, at, amount - moved) end
    missing, position = missing - moved, position + STEP_SIZE
  end
  backdate.charge(c, q, missing, time)

  steps = newer .. part .. steps:sub(position)
  if #steps > MAX_STEPS * STEP_SIZE then -- the two oldest become one
    local at, amount, _, oldest = struct.unpack('<dddd', steps, #steps - 2 * STEP_SIZE + 1)
    steps = steps:sub(1, -2 * STEP_SIZE - 1) .. struct.pack(STEP, at, amount + oldest)
  end
  c.companion.restored = steps
end

local function noteKnowledge(c, q)
  local x = companion.of(c)
  x.known = math.min(x.known, c.now - q.known)
end

function restore.counter(c, q, key)
  local algorithm = q.algorithm
  if algorithm.release then return end -- leases come back as they are renewed
  algorithm.check(c, q, 1)
  local sinceReset, time, known = tombstone.age(key), c.now - q.age, c.now - q.known
  if q.known >= sinceReset or q.cost == 0 then return end

  -- Of what is older than a window, only debt is left.
  local passed = algorithm.refills and 0 or math.floor(q.age / q.window)
  if passed > 0 or c.born <= known and c.born < c.now then -- or the counter has survived, and lacks only the latest
    local missing = q.cost - passed * q.n - c.used - c.debt
    if missing <= 0 then return end
    time = time + passed * q.window
    algorithm.backdate(c, q, missing, algorithm.list and math.max(time, known) or time)
  else
    local restoreKind = algorithm.refills and restoreBucket or algorithm.list and restoreSliding or restoreFixed
    restoreKind(c, q, time)
    local reach = (algorithm.refills or algorithm.list) and 1 or time
    companion.reachBack(c, math.max(reach, c.now - sinceReset))
  end
  noteKnowledge(c, q)
end

-- ban returns what is left of the key's ban.
function restore.ban(q, key)
  local left, c = require('ban').impose(key, q.known < tombstone.age(key) and q.ban or 0)
  if c then noteKnowledge(c, q) end
  return left
end

return restore
