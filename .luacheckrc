-- The scripts run in Redis, whose Lua is 5.1. store/redisstore/join.go supplies require.
std = "lua51"
read_globals = {"redis", "struct", "KEYS", "ARGV"}
max_line_length = 140
include_files = {"store/redisstore/lua/*.lua"}
