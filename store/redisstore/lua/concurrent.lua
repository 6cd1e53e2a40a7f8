-- A slot is a lease in a sorted set, scored by its end. The instance that holds
-- it takes it again from time to time; one that has crashed does not.
local BUSY_HINT = 1000000
local counted = {} -- the sets whose leases this batch has counted

--# check
if kind == CONCURRENT and op ~= SETTLE then
  if used > 0 and not counted[set] then
    call('ZREMRANGEBYSCORE', set, '-inf', t)
    local held = call('ZCARD', set)
    used, dirty = held, dirty or held ~= used
  end
  left, counted[set] = q[N] - used, true
  if left < 1 then verdict, wait = BUSY, BUSY_HINT end
end

--# add
if kind == CONCURRENT then
  if used == 0 then call('DEL', set) end -- left over from before a Reset
  used = used + call('ZADD', set, t + q[SPAN], q[RECEIPT])
  at, expires = t, math.max(expires, t + q[SPAN])
end

--# settle
if kind == CONCURRENT and used > 0 then used = used - call('ZREM', set, q[RECEIPT]) end

--# describe
if kind == CONCURRENT then resetAfter, receipt = used > 0 and BUSY_HINT or 0, verdict == FITS and q[RECEIPT] or 0 end
