-- The leaky bucket is a token bucket with a token for each place in its queue.

--# check
if kind == LEAKY then
  delay = refillTime(q, used)
  if verdict ~= FITS then verdict = QUEUE_FULL elseif delay > q[SPAN] then verdict = EXCEEDED end
  left, wait = math.min(left, whole(q, q[SPAN] / 1e6 * q[RATE] + 1 - used)), math.max(wait, delay - q[SPAN])
end

--# settle
if kind == LEAKY and ours and q[FINAL] == 0 and expires <= q[RECEIPT] + q[SPAN] + 1 then used = math.max(used - q[COST], 0) end
