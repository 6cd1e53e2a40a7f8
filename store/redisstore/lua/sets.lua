-- A counter may keep a sorted set, whose name is set. It lasts as long as the counter.
local setLives = {}

--# close
if set and dirty then setLives[set] = life end

--# save
for set, life in pairs(setLives) do call('PEXPIRE', set, life > 0 and math.max(math.ceil(life / 1000), minTTL) or 0) end
