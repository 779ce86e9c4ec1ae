"""The suite's options, shared fixtures and closing line."""

from collections.abc import Iterator

import pytest

from harness import servers


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("differential test")
    group.addoption("--commands", type=int, default=32_000, help="how many random commands to run")
    group.addoption("--seed", type=int, default=1, help="the seed of the first random sequence")


@pytest.fixture
def address() -> Iterator[str]:
    """An empty zset server."""
    with servers.zset() as address:
        yield address


@pytest.fixture
def redis_port() -> Iterator[int]:
    """An empty Redis server."""
    with servers.redis() as port:
        yield port


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, broken = (reporter.stats.get(k, []) for k in ("passed", "failed", "error"))
        reporter.write_line(f"{len(passed)} passed, {len(failed) + len(broken)} failed")
