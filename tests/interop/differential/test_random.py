"""Random sequences get the same replies from zset and from Redis."""

import pytest

from differential.clis import line
from differential.compare import clipped, describe, differs, outcomes, shrink
from differential.sequence import sequence
from harness.paths import HOME

COMMANDS_A_SEQUENCE = 2000


def test_replies_and_final_state_match(pytestconfig: pytest.Config, redis_port: int):
    first_seed, commands = pytestconfig.option.seed, pytestconfig.option.commands
    assert commands > 0, "--commands must be positive"
    for seed, done in enumerate(range(0, commands, COMMANDS_A_SEQUENCE), start=first_seed):
        length = min(COMMANDS_A_SEQUENCE, commands - done)
        steps = sequence(seed, length)
        for index, outcome in enumerate(outcomes(steps, redis_port)):
            if differs(outcome):
                short = shrink(steps[: index + 1], redis_port)
                lines = [line(command) for step in short for command in step]
                script = HOME / f"difference-{seed}.txt"
                script.write_text("\n".join(lines) + "\n", encoding="utf-8")
                report = [
                    f"Repeat with: tests/interop/run -k replies --seed {seed} --commands {length}",
                    describe(outcome),
                    f"These {len(lines)} commands, whole in {script}, also end in a difference:",
                    *map(clipped, lines[-40:]),
                ]
                pytest.fail("\n".join(report), pytrace=False)
