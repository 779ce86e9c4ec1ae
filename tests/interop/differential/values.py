"""Random keys, members, scores and bounds.

Redis leaves some answers open, so each key has a tier that limits the scores it may ever hold.
Commands with such answers read only the tier on which Redis's answer is settled.
"""

import random
from dataclasses import dataclass
from enum import IntEnum


class Key(str):
    """A word that is never spoiled."""


class Guarded(str):
    """A word that is spoiled only into an error: another value could break a tier, or wait."""


class Tier(IntEnum):
    FLAT = 0
    """One score for all members, so that a range by name has one meaning."""
    EXACT = 1
    """Finite quarters, whose weighted sums are the same in any order."""
    FREE = 2


SETS = [Key(name) for name in ("set1", "set2", "set:集")]
SORTED_SETS = {
    Key("flat1"): Tier.FLAT,
    Key("flat 2"): Tier.FLAT,
    Key("exact1"): Tier.EXACT,
    Key("exact[2]"): Tier.EXACT,
    Key("free1"): Tier.FREE,
    Key("free2"): Tier.FREE,
    Key("free*"): Tier.FREE,
}
# No refill goes to the last, so it is mostly missing.
TIERS = SORTED_SETS | dict.fromkeys([*SETS, Key("spare")], Tier.FLAT)

ODD_MEMBERS = ["", "a", "ab", "a\0", "a b", 'q"\\\n', "*", "10", "9", "-1", "x" * 64]
ODD_MEMBERS += ["é", "tea", "tea茶", "\ufffd", "🍌"]
ODD_SCORES = ["inf", "-inf", "+inf", "Infinity", "-0", "0", "0.1", ".5", "0x10", "1e21", "1e-7"]
ODD_SCORES += ["9007199254740993", "1e308", "-1.7976931348623157e308", "5e-324"]
PATTERNS = ["*", "", "m1*", "*1", "m?", "m[1-3]*", "*[^0-8]", "[z-a]*", "\\*", "*\\[2]", "tea???"]
PATTERNS += ["f*e?", "[", "*\\", "?*?", "**?", "*茶", "set*"]


@dataclass(frozen=True)
class Profile:
    """What the sets of one sequence are like."""

    members: int
    name: str = "m{}"
    odd_members: tuple[str, ...] = tuple(ODD_MEMBERS)


PROFILES = [
    Profile(4),
    Profile(30, odd_members=(*ODD_MEMBERS, "x" * 65, "茶" * 22)),  # Past the ziplist's 64 bytes.
    Profile(170),  # Around the ziplist's 128 members.
    Profile(9000),  # Many blocks, and stores past 4,096 members.
    Profile(20),
    Profile(700, name="{}", odd_members=("-1",)),  # Redis keeps these sets as integers.
    Profile(140),
    Profile(1000, name="m" * 62 + "{}"),  # Long common prefixes, of 63 to 65 bytes.
]


class Values(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.profile = PROFILES[seed % len(PROFILES)]
        self.universe = [*self.profile.odd_members]
        self.universe += map(self.profile.name.format, range(self.profile.members))
        self.flat_score = self.choice(["0", "1", "-2.5"])
        # Few distinct scores make runs of ties that are longer than a block.
        self.spread = self.choice([2, 10, 2000])

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, probability: float, *words: str) -> list[str]:
        return list(words) if self.chance(probability) else []

    def any_key(self, least: Tier = Tier.FLAT, most: Tier = Tier.FREE) -> Key:
        return self.choice([key for key, tier in TIERS.items() if least <= tier <= most])

    def zset(self, least: Tier = Tier.FLAT, most: Tier = Tier.FREE) -> Key:
        """Usually a key that holds a sorted set."""
        if self.chance(0.05):
            return self.any_key(least, most)
        return self.choice([key for key, tier in SORTED_SETS.items() if least <= tier <= most])

    def set(self) -> Key:
        """Usually a key that holds a set."""
        return self.any_key() if self.chance(0.05) else self.choice(SETS)

    def member(self) -> str:
        return self.choice(self.profile.odd_members if self.chance(0.1) else self.universe)

    def members(self) -> list[str]:
        return [self.member() for _ in range(self.choice([1, 1, 2, 3, 12]))]

    def many_members(self) -> list[str]:
        size = len(self.universe)
        near_limit = self.randint(126, 130)
        count = near_limit if size > 130 and self.chance(0.25) else self.randint(size // 3, size)
        return self.sample(self.universe, max(count, 1))

    def score(self, tier: Tier) -> str:
        if tier == Tier.FLAT:
            return Guarded(self.flat_score)
        quarters = str(self.randint(-self.spread, self.spread) / 4)
        if tier == Tier.EXACT:
            return Guarded(quarters)
        if self.chance(0.15):
            return self.choice(ODD_SCORES)
        if self.chance(0.2):
            return repr(self.uniform(-1, 1) * 10 ** self.randint(-12, 22))
        return quarters

    def count(self) -> str:
        """Mostly small, sometimes as large as a set, seldom zero or negative."""
        if self.chance(0.15):
            return str(self.randint(1, len(self.universe) + 2))
        return str(self.choice([-1, 0, 1, 1, 2, 2, 3, 5, 8, 20]))

    def ranks(self) -> list[str]:
        size = len(self.universe) // self.choice([1, 2, 8]) + 2
        start, stop = self.randint(-size, size), self.randint(-size, size)
        narrow = (start, start + self.randint(-1, 20))
        return list(map(str, self.choice([narrow, narrow, (start, stop), (0, stop), (start, -1)])))

    def score_bounds(self) -> list[str]:
        low, high = sorted((self.score(Tier.FREE) for _ in range(2)), key=_number)
        bounds = [self.choice([low, low, low, "-inf"]), self.choice([high, high, low, "+inf"])]
        return self._seldom_swapped([self.choice(["", "", "("]) + bound for bound in bounds])

    def lex_bounds(self) -> list[str]:
        names = sorted(self.member()[: self.choice([2, 99, 99])] for _ in range(2))
        low, high = (self.choice("[(") + name for name in names)
        return self._seldom_swapped([self.choice([low, low, "-"]), self.choice([high, high, "+"])])

    def _seldom_swapped(self, bounds: list[str]) -> list[str]:
        return bounds[::-1] if self.chance(0.1) else bounds


def _number(score: str) -> float:
    return float.fromhex(score) if score.startswith("0x") else float(score)
