"""The commands of docs/cluster.md, as they stand but for their ports."""

import contextlib
import os
import random
import signal
import socket
import subprocess

import pytest

from harness import markdown
from harness.paths import ROOT, binary

SCRIPTS = [block for block in markdown.blocks(ROOT / "docs/cluster.md") if block.language == "sh"]
AWAIT_CLUSTER = "until zset-cli cluster >/dev/null 2>&1; do sleep 0.1; done\n"


def scripts(heading):
    return [block.text for block in SCRIPTS if block.heading == heading]


def free_port_prefix():
    """The first three digits of a hundred ports, below those that the system hands out."""
    while True:
        prefix = random.randrange(100, 300)
        with contextlib.suppress(OSError):
            for port in range(prefix * 100 + 51, prefix * 100 + 65):
                socket.create_server(("127.0.0.1", port)).close()
            return prefix


@pytest.mark.parametrize("has_tls", [False, True])
def test_three_nodes_start_and_one_is_replaced(tmp_path, has_tls):
    start, use = scripts("Three local nodes")
    (replace,) = scripts("Replacing a node")
    steps = [
        *(scripts("Between machines") if has_tls else []),
        f"{start.rstrip()} &\nexport ZSET_ADDR=127.0.0.1:50051\n",
        AWAIT_CLUSTER,
        use,
        replace,
        "zset-cli --addr 127.0.0.1:50054 ZRANGE board 0 -1\n",
        AWAIT_CLUSTER,
        "zset-cli cluster digest; zset-cli cluster\n",
    ]
    script = "".join(steps).replace(":500", f":{free_port_prefix()}")
    path = f"{binary('zset-cli').parent}:{os.environ['PATH']}"
    with (
        (tmp_path / "output").open("w") as output,
        subprocess.Popen(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "ZSET_LOG": "error", "ZSET_ELECTION_TIMEOUT": "1s"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as shell,
    ):
        try:
            status = shell.wait(timeout=120)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)

    printed = (tmp_path / "output").read_text()
    assert status == 0, printed
    assert "\n1\n310\nnode 2 leads\n" in printed
    assert "node 4 has the data and a vote\nada\n" in printed
    assert " after entry " in printed
    nodes = [line.split() for line in printed.splitlines()[-3:]]
    assert [node[0] for node in nodes] == ["1", "2", "4"]
    assert sorted(node[2] for node in nodes) == ["follower", "follower", "leader"]
