#!lua
-- The script that decides a batch is joined from the files of this folder that
-- the batch needs: see source.go. The line above makes Redis refuse it before it
-- runs when memory is full or the server is a replica, so it never stops halfway.
--
-- KEYS are records, then sorted sets. ARGV[1] is the batch, as wire.go packs it.
-- Times are microseconds. Each algorithm mirrors its twin in package memstore.
--
-- Redis's Lua spends its time on tables, calls and hashing new strings, and makes
-- every function anew on each run. So a counter is a few locals, and the steps
-- that work on them are sections: the text from a line "--# name" to the next,
-- pasted at each line "--> name". Each algorithm adds to these:
--
--   check    catches up to t, and sets left, verdict, wait and delay for asked
--   add      charges amount to a checked counter
--   settle   changes its cost by amount; a window has refund instead
--   expire   sets expires, for a counter that is in use
--
-- They see the locals of "open" in record.lua, the terms q and their kind. A local
-- whose name is in capitals is a constant, and is replaced by its value.

local call, pack, unpackAt, sub = redis.call, struct.pack, struct.unpack, string.sub

local TAKE, PEEK, SETTLE, BAN = 0, 1, 2, 3
local WINDOW, LOG, FIXED, BUCKET, LEAKY, CONCURRENT = 1, 2, 3, 4, 5, 6
local FITS, EXCEEDED, NEVER, BANNED, QUEUE_FULL, BUSY = 0, 1, 2, 3, 4, 5
local MAX_SPAN, MAX_DEBT_WINDOWS = 3153600000000000, 10

-- Terms are everything about a charge but its key, as a list. Most charges share
-- theirs. appendTerms in wire.go says what they mean.
local TERMS = '<BBBBBdddddddddddd'
local KIND, NEVER_FITS, STARTS_BAN, PROVISIONAL, DRY_RUN = 1, 2, 3, 4, 5
local SHAPE, PERIOD, SLICE, N, CAPACITY, COST, ASKED, BAN_FOR, SPAN, FINAL, RECEIPT, RATE, AFTER = 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18

local input = ARGV[1]
local now, minTTL, recordCount, termsCount, cursor = unpackAt('<ddHH', input)
if now == 0 then -- only tests give a time
  local time = call('TIME')
  now = time[1] * 1000000 + time[2]
end
