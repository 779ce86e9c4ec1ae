"""Starts servers of the tests' own, each on a free loopback port."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.paths import binary


@contextmanager
def _serving(*command: str | Path, ready: str) -> Iterator[str]:
    """Gives the first line of output that holds `ready`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            line = next((line for line in process.stdout or () if ready in line), None)
            assert line, f"{command[0]} did not start"
            yield line
        finally:
            process.kill()


@contextmanager
def zset() -> Iterator[str]:
    """Gives the address of an empty server."""
    flags = ["--in-memory", "--listen", "127.0.0.1:0", "--log", "warn"]
    with _serving(binary("zset-server"), *flags, ready="listening on") as line:
        yield line.split()[-1]


@contextmanager
def redis(program: str | Path = "redis-server", hz: int = 500) -> Iterator[int]:
    """Gives the port of an empty server. At Redis's own `hz`, 10, timeouts come 100 ms late."""
    # To Redis, port 0 means no TCP at all.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--hz", str(hz)]
    with _serving(program, *flags, ready="Ready to accept connections"):
        yield port
