"""A maker of random arguments for each command."""

from collections.abc import Callable, Iterable
from functools import partial

from differential.values import PATTERNS, SETS, SORTED_SETS, TIERS, Guarded, Key, Tier, Values

Command = list[str]
Maker = Callable[[Values], Iterable[str]]

YEAR_2100 = 4_102_444_800


def shuffled(v: Values, *options: list[str]) -> list[str]:
    return [word for option in v.sample(options, len(options)) for word in option]


def several(v: Values, key: Callable[[], Key]) -> list[str]:
    return [key() for _ in range(v.choice([1, 2, 2, 2, 3, 4]))]


def counted(v: Values, keys: list[str]) -> list[str]:
    count = v.choice([0, -1, len(keys) - 1, len(keys) + 20]) if v.chance(0.03) else len(keys)
    return [Guarded(count), *keys]


def conditions(v: Values) -> list[list[str]]:
    return [v.maybe(0.15, flag) for flag in ("NX", "XX", "GT", "LT")]


def entries(v: Values, key: Key, members: list[str]) -> list[str]:
    return [word for member in members for word in (v.score(TIERS[key]), member)]


def refill(v: Values) -> list[Command]:
    """Makes up for all that the other commands remove."""
    key, members = v.choice([*SORTED_SETS, *SETS]), v.many_members()
    add = ["SADD", key, *members] if key in SETS else ["ZADD", key, *entries(v, key, members)]
    return [["DEL", key], add] if v.chance(0.7) else [add]


def zadd(v: Values) -> list[str]:
    key = v.zset()
    incr = v.maybe(0.25, "INCR") if TIERS[key] > Tier.FLAT else []
    members = [v.member()] if incr and v.chance(0.9) else v.members()
    flags = shuffled(v, *conditions(v), v.maybe(0.4, "CH"), incr)
    return [key, *map(Guarded, flags), *entries(v, key, members)]


def zincrby(v: Values) -> list[str]:
    key = v.zset(least=Tier.EXACT)
    return [key, *entries(v, key, [v.member()])]


def limit(v: Values) -> list[str]:
    return v.maybe(0.6, "LIMIT", v.count(), v.count())


def with_scores(v: Values) -> list[str]:
    return v.maybe(0.5, "WITHSCORES")


def by_score(v: Values) -> list[str]:
    return [v.zset(), *v.score_bounds()]


def by_lex(v: Values) -> list[str]:
    return [v.zset(most=Tier.FLAT), *v.lex_bounds()]


def by_rank(v: Values) -> list[str]:
    return [v.zset(), *v.ranks()]


def downwards(key_and_bounds: list[str]) -> list[str]:
    key, low, high = key_and_bounds
    return [key, high, low]


def zrange(v: Values, scores: float = 0.5) -> list[str]:
    rev = v.maybe(0.5, "REV")
    if v.chance(0.3):
        return by_rank(v) + shuffled(v, rev, v.maybe(scores, "WITHSCORES"))
    if v.chance(0.5):
        by, start, extra = "BYSCORE", by_score(v), v.maybe(scores, "WITHSCORES")
    else:
        by, start, extra = "BYLEX", by_lex(v), v.maybe(0.03, "WITHSCORES")
    return (downwards(start) if rev else start) + shuffled(v, [by], rev, limit(v), extra)


def zrangestore(v: Values) -> list[str]:
    source = zrange(v, scores=0.02)
    return [v.zset(least=TIERS[Key(source[0])]), *source]


def combine(v: Values, intersects: bool) -> list[str]:
    """Stays where neither the order of a sum nor the fate of 0 x inf can show."""
    exact = v.chance(0.5)
    most = Tier.EXACT if exact else Tier.FREE
    keys = several(v, lambda: v.any_key(most=most))
    factors = ["1", "2", "-1", "0.5", "-0.25", "3"]
    factors += ["0"] if exact else ["0.1", "1e300", "-1e-300"]
    factors += [] if exact or intersects else ["0", "inf", "-inf"]
    weights = v.maybe(0.6, "WEIGHTS", *(v.choice(factors) for _ in keys))
    if exact or len(keys) <= 2:
        aggregate = v.maybe(0.7, "AGGREGATE", v.choice(["SUM", "MIN", "MAX", "COUNT"]))
    else:
        aggregate = ["AGGREGATE", v.choice(["MIN", "MAX"])]
    return [*counted(v, keys), *map(Guarded, shuffled(v, weights, aggregate))]


def zdiff(v: Values) -> list[str]:
    return counted(v, several(v, v.any_key))


def cardinality(v: Values, key: Callable[[], Key]) -> list[str]:
    return counted(v, several(v, key)) + v.maybe(0.5, "LIMIT", v.count())


def zmpop(v: Values) -> list[str]:
    side = v.choice(["MIN", "MAX"])
    return [*counted(v, several(v, v.zset)), side, *v.maybe(0.6, "COUNT", v.count())]


def timeout(v: Values) -> str:
    return Guarded("-1" if v.chance(0.03) else "0.002")


def picks(v: Values, *flag: str) -> list[str]:
    count = str(int(v.count()) * v.choice([1, -1]))
    return v.maybe(0.8, count, *v.maybe(0.5, *flag))


def scan(v: Values, *options: list[str]) -> list[str]:
    match, count = v.maybe(0.8, "MATCH", v.choice(PATTERNS)), v.maybe(0.3, "COUNT", v.count())
    return [Guarded(0), *shuffled(v, match, count, *options)]


def source_and_destination(v: Values) -> list[str]:
    if v.chance(0.3):
        return [v.choice(SETS), v.set()]
    source = v.zset()
    return [source, v.zset(least=TIERS[source])]


def far_off(v: Values, per_second: int) -> str:
    # So few times that GT and LT meet equal ones.
    return Guarded((YEAR_2100 + v.randrange(3)) * per_second + v.choice([0, per_second // 2]))


def expire(v: Values, per_second: int, absolute: bool) -> list[str]:
    # A time to live ends well before or well after every absolute time.
    future = far_off(v, per_second) if absolute else v.choice([10**6, 10**10]) * per_second
    time = v.choice([0, -1, -(2**63), 2**63]) if v.chance(0.1) else future
    return [v.any_key(), Guarded(time), *shuffled(v, *conditions(v))]


def each(names: str, maker: Maker) -> dict[str, Maker]:
    return dict.fromkeys(names.split(), maker)


MAKERS: dict[str, Maker] = {
    "ZADD": zadd,
    "ZINCRBY": zincrby,
    "ZCARD": lambda v: [v.zset()],
    "ZSCORE": lambda v: [v.zset(), v.member()],
    **each("ZREM ZMSCORE", lambda v: [v.zset(), *v.members()]),
    **each("ZRANK ZREVRANK", lambda v: [v.zset(), v.member(), *v.maybe(0.5, "WITHSCORE")]),
    "ZRANDMEMBER": lambda v: [v.zset(), *picks(v, "WITHSCORES")],
    "ZSCAN": lambda v: [v.zset(), *scan(v)],
    "ZRANGE": zrange,
    "ZRANGESTORE": zrangestore,
    "ZREVRANGE": lambda v: by_rank(v) + with_scores(v),
    "ZRANGEBYSCORE": lambda v: by_score(v) + shuffled(v, limit(v), with_scores(v)),
    "ZREVRANGEBYSCORE": lambda v: downwards(by_score(v)) + shuffled(v, limit(v), with_scores(v)),
    "ZRANGEBYLEX": lambda v: by_lex(v) + limit(v),
    "ZREVRANGEBYLEX": lambda v: downwards(by_lex(v)) + limit(v),
    "ZREMRANGEBYRANK": by_rank,
    **each("ZCOUNT ZREMRANGEBYSCORE", by_score),
    **each("ZLEXCOUNT ZREMRANGEBYLEX", by_lex),
    **each("ZPOPMIN ZPOPMAX", lambda v: [v.zset(), *v.maybe(0.6, v.count())]),
    "ZMPOP": zmpop,
    **each("BZPOPMIN BZPOPMAX", lambda v: [*several(v, v.zset), timeout(v)]),
    "BZMPOP": lambda v: [timeout(v), *zmpop(v)],
    "ZUNION": lambda v: combine(v, intersects=False) + with_scores(v),
    "ZINTER": lambda v: combine(v, intersects=True) + with_scores(v),
    "ZDIFF": lambda v: zdiff(v) + with_scores(v),
    "ZUNIONSTORE": lambda v: [v.zset(least=Tier.FREE), *combine(v, intersects=False)],
    "ZINTERSTORE": lambda v: [v.zset(least=Tier.FREE), *combine(v, intersects=True)],
    "ZDIFFSTORE": lambda v: [v.zset(least=Tier.FREE), *zdiff(v)],
    "ZINTERCARD": lambda v: cardinality(v, v.any_key),
    **each("SADD SREM SMISMEMBER", lambda v: [v.set(), *v.members()]),
    **each("SCARD SMEMBERS", lambda v: [v.set()]),
    "SISMEMBER": lambda v: [v.set(), v.member()],
    "SRANDMEMBER": lambda v: [v.set(), *picks(v)],
    "SPOP": lambda v: [v.set(), *v.maybe(0.7, v.count())],
    "SMOVE": lambda v: [v.set(), v.set(), v.member()],
    "SSCAN": lambda v: [v.set(), *scan(v)],
    **each("SUNION SINTER SDIFF", lambda v: several(v, v.set)),
    **each("SUNIONSTORE SINTERSTORE SDIFFSTORE", lambda v: [v.set(), *several(v, v.set)]),
    **each("SUNIONCARD SINTERCARD SDIFFCARD", lambda v: cardinality(v, v.set)),
    **each("DEL UNLINK", lambda v: [v.any_key(), *v.maybe(0.2, v.any_key())]),
    "EXISTS": lambda v: several(v, v.any_key),
    **each("TYPE TTL PTTL EXPIRETIME PEXPIRETIME PERSIST", lambda v: [v.any_key()]),
    "OBJECT": lambda v: ["ENCODING", v.any_key()],
    **each("RENAME RENAMENX", source_and_destination),
    "COPY": lambda v: (
        source_and_destination(v)
        + shuffled(v, v.maybe(0.7, "REPLACE"), v.maybe(0.2, "DB", Guarded(0)))
    ),
    "SCAN": lambda v: scan(v, v.maybe(0.5, "TYPE", v.choice(["zset", "set", "ZSET", "hash"]))),
    "KEYS": lambda v: [v.choice(PATTERNS)],
    "DBSIZE": lambda v: [],
    "PING": lambda v: v.maybe(0.5, v.member()),
    "EXPIRE": partial(expire, per_second=1, absolute=False),
    "PEXPIRE": partial(expire, per_second=1000, absolute=False),
    "EXPIREAT": partial(expire, per_second=1, absolute=True),
    "PEXPIREAT": partial(expire, per_second=1000, absolute=True),
}
