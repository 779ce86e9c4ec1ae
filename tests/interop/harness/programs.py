"""Runs a program to its end."""

import os
import subprocess
from pathlib import Path

TIMEOUT_SECONDS = 600


def attempt(
    *command: str | Path, cwd: Path | None = None, stdin: str = "", **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | variables,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def output(*command: str | Path, cwd: Path | None = None, **variables: str) -> str:
    """The standard output of a program that must succeed."""
    done = attempt(*command, cwd=cwd, **variables)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout
