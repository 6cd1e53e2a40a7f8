-- onSet runs a command on a counter's sorted set. A key of another type is replaced.
local function onSet(command, set, ...)
  local reply = redis.pcall(command, set, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if reply.err:find('WRONGTYPE') then redis.call('DEL', set) end
  return redis.call(command, set, ...) -- any other error now ends the script
end

return onSet
