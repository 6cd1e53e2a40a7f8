-- The batch: its terms, and then its entries.
local terms = {}
for i = 1, termsCount do
  terms[i] = {unpackAt(TERMS, input, cursor)}
  cursor = terms[i][AFTER]
end

-- An entry is an operation, how many callers ask for it, and their charges. Each
-- charge is the numbers of a record, a sorted set (or 0) and terms.
local ENTRY, CHARGE, ONE = '<BHHHHH', '<HHH', '\1\0'
local KEYS, pcall, out, written = KEYS, pcall, {pack('<d', now), '', ''}, 1

-- A charge is taken as it is looked at if it is the last, or can be put back: took
-- says for how many callers, and undo has its counter as it was. Once that has
-- been needed, the rest of the batch looks first.
local hopeful, took, undo = true, nil, nil

-- Each round of an entry's reply is a count of callers and a result for each
-- charge: first for those that fit, then for those that do not. A count of 0 and an
-- error answers all that are left.
while cursor <= #input do
  local op, times, count, firstKey, firstSet, firstTerms, rest = unpackAt(ENTRY, input, cursor)
  repeat
    local head, fitting, take, dryRefused, failure = written + 1, times, op == TAKE, nil, nil
    local key, set, index, q = firstKey, firstSet, firstTerms, nil
    for i = 1, count do
      if i > 1 then key, set, index = unpackAt(CHARGE, input, rest + 6 * i - 12) end
      q, set = terms[index], set > 0 and KEYS[recordCount + set]
      local dryRun = q[DRY_RUN] > 0
      local atOnce = take and not dryRun and (i == count or hopeful and not set and q[BAN_FOR] == 0)
      --> attempt
      if not take then -- nothing more to decide
      elseif fit > 0 then
        fitting = fit
      elseif dryRun then
        dryRefused = dryRefused or {}
        dryRefused[key] = true
      else
        take = false
      end
      if i < count or dryRun then
        took, undo = took or {}, undo or {}
        took[i], undo[i] = atOnce and fit or 0, ok and atOnce and was .. wasTail
      end
    end
    for i = 1, op ~= TAKE and 0 or q[DRY_RUN] > 0 and count or count - 1 do
      if took[i] ~= (take and fitting or 0) then
        key, set, index = unpackAt(CHARGE, input, rest + 6 * i - 12)
        q, set = terms[index], set > 0 and KEYS[recordCount + set]
        if took[i] > 0 then split(key)[q[SHAPE]], hopeful = undo[i], false end
        if not (dryRefused and dryRefused[key]) then
          local atOnce = take
          --> attempt
        end
      end
    end
    if failure then
      out[head], written, times = pack('<HHc0', 0, #failure, failure), head, 0
    else
      if not take then fitting = times end
      out[head], written, times = fitting == 1 and ONE or pack('<H', fitting), head + count, times - fitting
    end
  until times == 0
  cursor = rest + 6 * count - 6
end

--> save
return table.concat(out, '', 1, written)

--# attempt
-- Answers charge i. A counter that fails is dropped, so that it starts afresh.
local ok, result, fit, was, wasTail = pcall(op <= PEEK and visit or op == BAN and impose or amend, op, key, set, q, fitting, atOnce)
if not ok then
  failure = tostring(type(result) == 'table' and result.err or result)
  split(key)[q[SHAPE]], changed[key], fit, take = '', '', 0, false
end
out[head + i] = result or ''
