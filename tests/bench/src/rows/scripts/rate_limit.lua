-- KEYS: the limiter. ARGV: limit, window. An exact sliding window, with one member for each call.
local key, limit, window = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
local used = redis.call('ZCARD', key)
if used >= limit then
  local must_leave = redis.call('ZRANGE', key, used - limit, used - limit, 'WITHSCORES')
  return {0, 0, must_leave[2] + window - now}
end
-- Within a millisecond the count only rises, so no two calls share a member.
redis.call('ZADD', key, now, time[1] .. time[2] .. ':' .. used)
redis.call('PEXPIRE', key, ARGV[2])
return {1, limit - used - 1, 0}
