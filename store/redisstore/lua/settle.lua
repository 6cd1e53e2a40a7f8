-- amend carries out Settle, or the renewal of a lease, on one charge.
local function amend(op, key, set, q)
  local kind, shape, window, asked = q[KIND], q[SHAPE], q[PERIOD], 1
  if kind == 0 then return end
  --> open
  local verdict, left, wait, delay = FITS, 0, 0, 0
  --> check
  local ours, amount = q[RECEIPT] >= born, q[FINAL] - q[COST] -- ours: it has not been whole or reset since
  if ours and q[PROVISIONAL] > 0 then pending = math.max(pending - q[COST], 0) end

  if op ~= SETTLE then
    --> add
  elseif kind > FIXED then
    --> settle
  elseif amount > 0 then -- what does not fit in a window is debt
    local extra = amount
    amount = math.max(math.min(extra, left), 0)
    if amount > 0 then
      --> add
    end
    debt = math.max(debt, math.min(debt + extra - amount, MAX_DEBT_WINDOWS * q[N]))
  elseif amount < 0 and ours and q[RECEIPT] + window > t then
    local forgiven = math.min(-amount, debt)
    debt, amount = debt - forgiven, -amount - forgiven
    --> refund
  end
  --> set expiry
  dirty = true
  --> close list
  --> close
end
