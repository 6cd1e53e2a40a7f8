-- The script that carries out a batch of calls: once, however often it is sent, and
-- only if the server has lost nothing that the sender was told of. session.go is the other side.
--
-- KEYS are one that only routes the script, the batch's sorted sets and records, a witness
-- and a slot. The reply is the script's number, the witness's count, and the batch's reply
-- if the batch ran. It is empty if data was lost.
local HEAD, LIFE = '<dd', '600000'

local keys, input = KEYS, ARGV[1]
local number, acknowledged, sets, runs = struct.unpack('<ddHB', ARGV[2])
if number == 0 then -- KEYS are the batch's alone: see moving.go
  if runs == 0 then return struct.pack(HEAD, 0, 0) end
  require('stored'):load(sets)
  return require('batch')(input, 0, 0)
end

local texts = require('stored'):load(1 + sets)
local witness, slot = texts[#texts - 1], texts[#texts]

local latest = slot and struct.unpack('<d', slot) or 0
if latest == number then return slot end
if latest > number then return struct.pack(HEAD, number, 0) end

local count = witness and struct.unpack('<d', witness, 9) or 0
if count < acknowledged then return '' end

-- A server that is full, or a replica, refuses the first write and so the whole batch.
local reply = struct.pack(HEAD, number, count + 1)
local refusal = redis.pcall('SET', keys[#keys - 1], reply, 'PX', LIFE).err
if refusal then -- go-redis leaves a demoted server only if the error begins with this word, which in Redis 6.2 it does not
  return redis.error_reply(refusal:match('READONLY.*') or refusal)
end
if runs == 1 then reply = require('batch')(input, number, count + 1) end
redis.call('SET', keys[#keys], reply, 'PX', LIFE)
return reply
