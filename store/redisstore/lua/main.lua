-- The script that carries out a batch of calls: once, however often it is sent, and
-- only if the server has lost nothing that the sender was told of. session.go is the other side.
--
-- KEYS are one that only routes the script, those of the batch, a witness and a slot.
-- The reply is the script's number, the witness's count, and the batch's reply if the
-- batch ran. It is empty if data was lost.
local HEAD, LIFE = '<dd', '600000'

local number, acknowledged, runs = struct.unpack('<ddB', ARGV[2])
if number == 0 then -- KEYS are the batch's alone: see moving.go
  return struct.pack(HEAD, 0, 0) .. (runs == 1 and require('batch')(KEYS, ARGV[1]) or '')
end

local witness, slot = KEYS[#KEYS - 1], KEYS[#KEYS]
local stored = redis.call('MGET', witness, slot)

local latest = stored[2] and struct.unpack('<d', stored[2]) or 0
if latest == number then return stored[2] end
if latest > number then return struct.pack(HEAD, number, 0) end

local count = stored[1] and struct.unpack('<d', stored[1], 9) or 0
if count < acknowledged then return '' end

-- A server that is full, or a replica, refuses the first write and so the whole batch.
local reply = struct.pack(HEAD, number, count + 1)
local refusal = redis.pcall('SET', witness, reply, 'PX', LIFE).err
if refusal then -- go-redis leaves a demoted server only if the error begins with this word, which in Redis 6.2 it does not
  return redis.error_reply(refusal:match('READONLY.*') or refusal)
end
if runs == 1 then
  table.remove(KEYS, 1)
  reply = reply .. require('batch')(KEYS, ARGV[1])
end
redis.call('SET', slot, reply, 'PX', LIFE)
return reply
