-- The script that lists the commands which the other scripts need and the ACL denies.
-- Redis checks the ACL after the number of arguments and before their meaning, so
-- most of these fail for another reason, and change nothing.
local key = KEYS[2]
local ARGUMENTS = {
  TIME = 0, MGET = 1, DEL = 1, SET = 3, PEXPIRE = 2,
  ZADD = 3, ZCARD = 1, ZRANGE = 3, ZREM = 2, ZREMRANGEBYRANK = 3, ZREMRANGEBYSCORE = 3,
  HGET = 2, HSET = 4, HDEL = 2, HLEN = 1, HSCAN = 2,
  XADD = 4, XLEN = 1, XRANGE = 3, XREVRANGE = 3,
}

local denied = {}
for command, count in pairs(ARGUMENTS) do
  local reply = redis.pcall(command, unpack({key, 'x', 'x', 'x'}, 1, count))
  local err = type(reply) == 'table' and reply.err or ''
  if err:find('permission') or err:find('user executing') or err:find('NOPERM') then denied[#denied + 1] = '+' .. command:lower() end
end
table.sort(denied)
return table.concat(denied, ' ')
