# shellcheck shell=bash
# Where the suite keeps what it installs and generates. Its scripts source this.

suite=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$suite/../.." && pwd)

export ZSET_INTEROP_HOME=$root/target/interop
export PATH=$ZSET_INTEROP_HOME/venv/bin:$ZSET_INTEROP_HOME/conda/bin:$ZSET_INTEROP_HOME/node_modules/.bin:$PATH
export PYTHONPATH=$suite:$ZSET_INTEROP_HOME/python
export PYTHONPYCACHEPREFIX=$ZSET_INTEROP_HOME/cache/python
export RUFF_CACHE_DIR=$ZSET_INTEROP_HOME/cache/ruff
export MYPY_CACHE_DIR=$ZSET_INTEROP_HOME/cache/mypy

# Debian ships Go libraries as a GOPATH, not as modules.
export GO111MODULE=off GOPATH=$ZSET_INTEROP_HOME/go:/usr/share/gocode CGO_ENABLED=0
