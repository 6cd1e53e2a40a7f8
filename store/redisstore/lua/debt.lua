-- Debt is settled cost that a window had no room for.
local debt = {MAX_WINDOWS = 10} -- store.MaxDebtWindows

-- incur makes debt of the part of a cost that does not fit a checked window, and returns the rest.
function debt.incur(c, q, cost)
  local fits = math.max(math.min(cost, q.n - c.used - c.debt), 0)
  c.debt = math.max(c.debt, math.min(c.debt + cost - fits, debt.MAX_WINDOWS * q.n))
  return fits
end

-- forgive takes a refund off the debt, and returns the rest.
function debt.forgive(c, amount)
  local forgiven = math.min(amount, c.debt)
  c.debt = c.debt - forgiven
  return amount - forgiven
end

return debt
