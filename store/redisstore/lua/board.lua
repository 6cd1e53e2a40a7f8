-- The notes that instances leave for each other. KEYS[1] is only for a proxy to route by.
local notes, authors = KEYS[2], KEYS[3]
local MAX_NOTES, PAGE_BYTES = 512, 256 * 1024

local time = redis.call('TIME')
local ms = time[1] * 1000 + math.floor(time[2] / 1000)

if ARGV[1] == 'read' then -- cursor
  local cursor, page, bytes = ARGV[2], {}, 0
  repeat
    local found = redis.call('HSCAN', notes, cursor, 'COUNT', 1)
    cursor = found[1]
    for _, text in ipairs(found[2]) do
      page[#page + 1], bytes = text, bytes + #text
    end
  until cursor == '0' or bytes >= PAGE_BYTES
  return {ms, cursor, page}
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
