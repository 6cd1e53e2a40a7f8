-- A quota's counter lasts for one period, and c.ends is when that ends. Go works out the
-- dates: c.set is not a name here, but where the batch has those of the charge's anchor.
--
-- c.older is the estimates that are open, which unlike pending cost never lapse. In
-- place of marks, it may have its credit and the highest share that has had an alert.
local reply = require('reply')

local GRANT, GRANT_SIZE = '<dd', 16

local calendar = {}

function calendar.grant(c)
  if c.to - c.from + 1 ~= GRANT_SIZE then return 0, 0 end
  local credit, alerted = struct.unpack(GRANT, c.text, c.from)
  if credit >= 0 and alerted >= 0 and credit + alerted < 1e15 then return credit, alerted end
  return 0, 0
end

function calendar.setGrant(c, credit, alerted)
  c.text = credit + alerted > 0 and struct.pack(GRANT, credit, alerted) or ''
  c.from, c.to = 1, #c.text
end

function calendar.check(c, q, cost)
  local now, ends, granted = c.now, c.expires, q.n
  if ends <= now then
    local first, second, third = struct.unpack('<ddd', q.input, c.set)
    ends, c.at = now < first and first or now < second and second or third, 0 -- no step of the clock moves its end
  elseif c.from <= c.to then
    granted = granted + calendar.grant(c)
  end
  c.ends = ends
  local left = granted - c.used
  if cost <= left then return 'Fits', left, 0, 0 end
  if cost > granted then return 'Never', left, 0, 0 end
  return 'QuotaUsedUp', left, ends - now, 0
end

function calendar.add(c, _, cost) c.used = c.used + cost end

function calendar.expiry(c) return c.ends end

-- tell precedes a result that does not say all there is to say about the period.
function calendar.tell(c, taken)
  local credit, alerted = calendar.grant(c)
  reply.period(credit, alerted, c.ends, taken, c.older)
end

return calendar
