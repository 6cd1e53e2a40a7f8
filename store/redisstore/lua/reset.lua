-- Reset is a script of its own, after the prelude and record.lua. A record outlives
-- its counters a little, so that it was there does not show that one was in use.
local found = false
for _, counter in pairs(split(1)) do found = found or unpackAt('<d', counter, EXPIRES_AT) > now end
call('DEL', KEYS[1]) -- a sorted set means nothing without its record, and is left to expire
return found and 1 or 0
