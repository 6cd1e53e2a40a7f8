-- rolledAt returns the start of the first window by which so many units have gone.
local function rolledAt(q, at, used, units)
  return at + (units <= used and q[PERIOD] or math.min((1 + math.ceil((units - used) / q[N])) * q[PERIOD], MAX_SPAN))
end

--# check
if kind == FIXED then
  if t >= at + window then -- only debt outlives a window, and fills the next ones
    local passed = math.floor((t - at) / window)
    local owed = math.max(debt - (passed - 1) * q[N], 0)
    used = math.min(owed, q[N])
    debt = owed - used
    at = owed > 0 and at + passed * window or t -- a higher count may have paid the debt early
    born, pending = at, 0
  end
  left = q[N] - used - debt
  if asked > left then verdict, wait = EXCEEDED, rolledAt(q, at, used, asked - left) - t end
end

--# add
if kind == FIXED then used = used + amount end

--# refund
if kind == FIXED then used = math.max(used - amount, 0) end

--# expire
if kind == FIXED then expires = rolledAt(q, at, used, used + debt) end
