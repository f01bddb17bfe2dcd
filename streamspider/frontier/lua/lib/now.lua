-- Milliseconds on Redis's clock, which is the only one that all workers share.
--include call
local seconds, microseconds = unpack(call('TIME'))
local now = seconds * 1000 + math.floor(microseconds / 1000)
