"""Where things are. environment.sh sets the variable."""

import os
from pathlib import Path

SUITE = Path(__file__).resolve().parents[1]
ROOT = SUITE.parents[1]
HOME = Path(os.environ["ZSET_INTEROP_HOME"])


def binary(name: str) -> Path:
    return Path(os.environ["ZSET_INTEROP_BINARIES"], name)
