-- The notes that instances leave for each other. KEYS[1] is only for a proxy to route by.
local notes, authors = KEYS[2], KEYS[3]
local MAX_NOTES, PAGE = 512, 4

local time = redis.call('TIME')
local ms = time[1] * 1000 + math.floor(time[2] / 1000)

if ARGV[1] == 'read' then -- cursor
  local page = redis.call('HSCAN', notes, ARGV[2], 'COUNT', PAGE)
  return {ms, page[1], page[2]}
end

local function drop(list)
  for _, author in ipairs(list) do
    redis.call('HDEL', notes, author)
    redis.call('ZREM', authors, author)
  end
end

-- 'post' writes the note first, so that a full server refuses it.
local author, life, data = ARGV[2], ARGV[3], ARGV[4]
redis.call('HSET', notes, author, string.format('%.0f %.0f ', ms, ms + life) .. data)
redis.call('ZADD', authors, ms + life, author)
redis.call('PEXPIRE', notes, life)
redis.call('PEXPIRE', authors, life)
drop(redis.call('ZRANGE', authors, '-inf', ms, 'BYSCORE'))
drop(redis.call('ZRANGE', authors, 0, -MAX_NOTES - 1))
return {redis.call('ZCARD', authors)}
