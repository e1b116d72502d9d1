#!/usr/bin/env bash
# Installs what is missing, builds a release (or uses the build in $CORDON_BUILD), and measures it
# beside its peers: test/bench/run.sh [--quick] [CASE...]. docs/performance.md has the method.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/lib.sh"

need_packages ca-certificates curl libnginx-mod-http-lua lua-cjson nginx-light openssl postgresql \
    python3 python3-yaml time wrk
# The MCP peer is built from source, with Rust 1.90 or later.
rust=$(cargo --version 2>/dev/null | cut -d. -f2) || true
if ((${rust:-0} < 90)); then
    need_packages cargo-web cmake g++ make
    PATH=/usr/bin:$PATH
fi
mkdir -p "$root/build/bench"
if [[ -z ${CORDON_BUILD:-} ]]; then
    export CORDON_BUILD=$root/build/bench/release
    build "$CORDON_BUILD" -DCMAKE_BUILD_TYPE=Release
fi
PATH=$PATH:/usr/sbin exec python3 "$root/test/bench/main.py" "$@"
