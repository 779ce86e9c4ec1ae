"""Turns a seed into a sequence of steps: good commands, spoiled ones and transactions."""

from differential.commands import MAKERS, Command, far_off, refill
from differential.values import TIERS, Guarded, Key, Values

Step = list[Command]
"""Commands that belong together, such as those from MULTI to EXEC."""

NAMES = [*MAKERS, *["ZADD", "ZRANGE"] * 4, "ZINCRBY", "SADD"]
# zset refuses the commands that read every key.
NAMES_IN_A_TRANSACTION = [name for name in NAMES if name not in ("SCAN", "KEYS", "DBSIZE")]

NEVER_VALID = ["nan", "bogus", "1x", "(", "--1"]
SOMETIMES_VALID = ["", "0", "-1", "00", "+1", "01", " 1", "1 ", "1.5", "1e3", "inf", "1e999"]
SOMETIMES_VALID += ["1e-999", "(1", "((1", "[a", "+", "-"]
SOMETIMES_VALID += map(str, [2**32, 2**63 - 1, 2**63, -(2**63)])
STRAY_OPTIONS = ["bogus", "WITHSCORES", "WITHSCORE", "REV", "BYSCORE", "XX", "LIMIT", "COUNT"]


def spoil(v: Values, command: Command) -> Command:
    """Makes one mistake, which may happen to give another valid command."""
    at = v.randrange(len(command))
    word, before, after = command[at], command[:at], command[at + 1 :]
    if at == 0 or isinstance(word, Key):
        return command[: v.choice([1, 2])] if v.chance(0.4) else [*command, v.choice(STRAY_OPTIONS)]
    if isinstance(word, Guarded):
        return [*before, v.choice(NEVER_VALID), *after]
    if v.chance(0.3) and not any(isinstance(later, Key | Guarded) for later in after):
        return before + v.choice([after, [], [word, *after, word, *after]])
    return [*before, v.choice(NEVER_VALID + SOMETIMES_VALID), *after]


def only_zset_allows(command: Command) -> bool:
    """Whether a mistake has made a command that is documented as zset's own."""
    if command[0].startswith(("ZUNION", "ZINTER", "ZINCRBY")):
        return "REV" in command
    if command[0] in ("ZRANGE", "ZRANGESTORE"):
        return "LIMIT" in command and {"BYSCORE", "BYLEX"}.isdisjoint(command)
    return command[0] == "ZRANDMEMBER" and command[2:] == [str(2**63 - 1), "WITHSCORES"]


def single(v: Values, name: str, spoiled: float) -> Step:
    command = [name, *MAKERS[name](v)]
    if v.chance(spoiled) and not only_zset_allows(bad := spoil(v, command)):
        command = bad
    if name in ("EXPIRE", "PEXPIRE") and len(command) > 1:
        # The two servers run at different times, so their deadlines are made equal again.
        key = command[1]
        return [command, ["PTTL", key], ["PEXPIREAT", key, far_off(v, 1000), "XX"]]
    return [command]


def transaction(v: Values) -> Step:
    body = refill(v) if v.chance(0.1) else []
    for name in v.choices(NAMES_IN_A_TRANSACTION, k=v.randrange(7)):
        body += single(v, name, spoiled=0.02)
        if name == "SPOP":
            # A rolled-back transaction does not tell what it popped, so nothing may depend on it.
            break
    return [["MULTI"], *body, ["DISCARD" if v.chance(0.05) else "EXEC"]]


def sequence(seed: int, commands: int) -> list[Step]:
    """At least so many commands, then a reading of the whole state."""
    v = Values(seed)
    steps = [refill(v) for _ in TIERS]
    while commands > 0:
        if v.chance(0.06):
            step = refill(v)
        elif v.chance(0.03):
            step = transaction(v)
        else:
            step = single(v, v.choice(NAMES), spoiled=0.12)
        steps.append(step)
        commands -= len(step)
    steps.append([["KEYS", "*"]])
    for key in TIERS:
        steps += [[["ZRANGE", key, "0", "-1", "WITHSCORES"]], [["SMEMBERS", key]]]
        steps += [[["PEXPIRETIME", key]], [["OBJECT", "ENCODING", key]]]
    return steps
