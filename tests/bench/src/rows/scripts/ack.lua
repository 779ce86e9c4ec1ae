-- KEYS: as in claim.lua. ARGV: job, token.
local job = ARGV[1]
if redis.call('HGET', KEYS[2], 't' .. job) ~= ARGV[2] then
  return 0
end
redis.call('HDEL', KEYS[2], 't' .. job, 'a' .. job)
return redis.call('ZREM', KEYS[1], job)
