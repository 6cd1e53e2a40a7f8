-- What the instances of a fleet share besides counters. It runs when memory is
-- full too, since that is when an operator needs it. docs/redis-format.md has the format.
local records, events, instances = KEYS[1], KEYS[2], KEYS[3]
local command, bell = ARGV[1], ARGV[2]
local MAX_EVENTS, EVENTS_LIFE, INSTANCE_LIFE, PAGE = 10000, 3600000, 5000, 500

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local ms = math.floor(now / 1000)

-- A full server refuses only a script's first write, and only if that needs memory.
redis.call('ZREMRANGEBYSCORE', instances, '-inf', ms - INSTANCE_LIFE)

-- Polling makes up for a bell that an ACL forbids.
local function ring() redis.pcall('PUBLISH', bell, '') end

local function announce(kind, a, b)
  redis.call('XADD', events, 'MAXLEN', '~', MAX_EVENTS, '*', kind, a, '', b)
  redis.call('PEXPIRE', events, EVENTS_LIFE)
end

local function versionOf(value) return value and tonumber(string.match(value, '^(%d+) %d+ ')) or 0 end

local function put(id, value)
  redis.call('HSET', records, id, value)
  announce('record', id, value)
end

if command == 'read' then return {now, redis.call('HGET', records, ARGV[3]) or ''} end

-- Both return the record as it is afterwards. 'swap' leaves one alone that is later than the one seen.
if command == 'publish' or command == 'swap' then -- id, the version last seen, microseconds to live or 0, data
  local id, seen, life = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
  local stored = redis.call('HGET', records, id)
  if command == 'swap' and versionOf(stored) > seen then return {now, stored} end
  local version = math.max(now, seen + 1, versionOf(stored) + 1)
  local value = string.format('%.0f %.0f ', version, life > 0 and now + life or 0) .. ARGV[6]
  put(id, value)
  ring()
  return {now, value}
end

if command == 'restore' or command == 'drop' then -- pairs of id and value
  for i = 3, #ARGV, 2 do
    local id, value = ARGV[i], ARGV[i + 1]
    local stored = redis.call('HGET', records, id)
    if command == 'restore' and versionOf(stored) < versionOf(value) then put(id, value) end
    if command == 'drop' and stored == value then redis.call('HDEL', records, id) end
  end
  if command == 'restore' then ring() end
  return {now}
end

if command == 'reset' then -- digest and origin, rule
  announce('reset', ARGV[3], ARGV[4])
  ring()
  return {now}
end

if command == 'recall' then -- channel, message
  redis.call('PUBLISH', ARGV[3], ARGV[4])
  return {now}
end

if command == 'rules' then return {now, redis.call('MGET', unpack(KEYS, 5))} end

local instance, cursor = ARGV[3], ARGV[4]
if command == 'leave' then
  redis.call('ZREM', instances, instance)
  ring()
  return {now}
end

-- 'sync' counts the instance in, and returns the events after its cursor. The
-- cursor is '' at first, and '0' for "there were none". If the cursor's own event
-- is gone, others may be too, and the instance must read every record. An instance
-- with a list of rules gets the roster too, unless it has counted that version.
local formerly, counted, rules = ARGV[5], ARGV[6], ARGV[7]
local lastJoin, ownRules = KEYS[4], KEYS[5]
redis.call('ZREMRANGEBYSCORE', instances, ms + INSTANCE_LIFE, '+inf') -- the clock has stepped back
local joined = redis.call('ZADD', instances, ms, instance)
redis.call('PEXPIRE', instances, INSTANCE_LIFE)
if joined == 1 then
  redis.call('SET', lastJoin, instance, 'PX', INSTANCE_LIFE)
  ring()
end
if formerly ~= instance and redis.call('ZREM', instances, formerly) == 1 then joined = 0 end
if ownRules and redis.call('PEXPIRE', ownRules, 2 * INSTANCE_LIFE) == 0 then redis.call('SET', ownRules, rules, 'PX', 2 * INSTANCE_LIFE) end
local count = redis.call('ZCARD', instances)
local version = count .. ' ' .. (redis.call('MGET', lastJoin)[1] or '')
local roster = ownRules and version ~= counted and redis.call('ZRANGE', instances, 0, -1) or {}

local list, gap = {}, true
if cursor == '' then
  local last = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
  cursor = last and last[1] or '0'
else
  if cursor == '0' then
    gap = redis.call('XLEN', events) >= MAX_EVENTS
  else
    gap = #redis.call('XRANGE', events, cursor, cursor) == 0
  end
  if gap then cursor = '0' end
  for _, event in ipairs(redis.call('XRANGE', events, '(' .. cursor, '+', 'COUNT', PAGE)) do
    local fields = event[2]
    cursor, list[#list + 1], list[#list + 2], list[#list + 3] = event[1], fields[1], fields[2], fields[4]
  end
end
return {now, count, joined, redis.call('HLEN', records), gap and 1 or 0, cursor, version, roster, unpack(list)}
