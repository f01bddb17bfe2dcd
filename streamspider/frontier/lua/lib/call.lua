-- Runs a Redis command. A local is quicker to reach than a field of a global.
local call = redis.call
