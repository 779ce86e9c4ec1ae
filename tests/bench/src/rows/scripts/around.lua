-- KEYS: the board. ARGV: member. Gives the first rank alone: the caller can count on from it.
local rank = redis.call('ZREVRANK', KEYS[1], ARGV[1])
if not rank then
  return {}
end
local first = math.max(rank - 5, 0)
return {first, redis.call('ZREVRANGE', KEYS[1], first, rank + 5, 'WITHSCORES')}
