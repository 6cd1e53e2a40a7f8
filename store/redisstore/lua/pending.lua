-- Pending cost is Provisional cost that is not settled yet. Its caller may have died,
-- so it lapses. It has two generations, each a store.UnsettledFor long: fresh was
-- charged from since on, and the rest in the generation before.
local companion = require('companion')

local GENERATION = 60000000

local pending = {}

function pending.add(c, cost)
  local x = companion.of(c)
  if c.pending == 0 then x.since = c.now end
  c.pending, x.fresh = c.pending + cost, x.fresh + cost
end

-- catchUp lets pending cost lapse. total is what the companion knows of: a writer
-- that keeps no companions may have charged or settled more.
function pending.catchUp(c, total)
  local x, unknown = companion.of(c), c.pending - total
  if c.now >= x.since + 2 * GENERATION then
    total, x.fresh = 0, 0
  elseif c.now >= x.since + GENERATION then
    total, x.fresh, x.since = x.fresh, 0, x.since + GENERATION
  end
  c.pending = math.max(total + math.min(unknown, 0), 0)
  x.fresh = math.min(x.fresh, c.pending)
  if unknown > 0 then
    pending.add(c, unknown)
    c.dirty = true
  end
end

-- settle takes the cost of a charge out of its generation, unless that has lapsed.
function pending.settle(c, cost, receipt)
  local x = c.companion
  if receipt >= x.since then
    cost = math.min(cost, x.fresh)
    c.pending, x.fresh = c.pending - cost, x.fresh - cost
  elseif receipt >= x.since - GENERATION then
    c.pending = math.max(c.pending - cost, x.fresh)
  end
end

return pending
