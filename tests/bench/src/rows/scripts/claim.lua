-- KEYS: the queue, a hash of tokens and attempts. ARGV: lease, a token that the worker made up.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local first = redis.call('ZRANGE', KEYS[1], '0', '0', 'WITHSCORES')
local job, due = first[1], tonumber(first[2])
if not job or due > now then
  return {}
end
local lease_end = now + ARGV[1]
redis.call('ZADD', KEYS[1], lease_end, job)
redis.call('HSET', KEYS[2], 't' .. job, ARGV[2])
return {job, ARGV[2], due, lease_end, redis.call('HINCRBY', KEYS[2], 'a' .. job, '1')}
