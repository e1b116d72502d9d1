#!/usr/bin/env bash
# Runs the MCP conformance suite directly and through Cordon, and prints each check that differs.
# Exits 1 if a check passes directly and not through Cordon.
# With no arguments it uses the test servers. For your own: URL [ARGUMENT_FOR_THE_SUITE...]
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../deploy/lib.sh"
cd "$root"

[[ -v CORDON_BUILD ]] || build "$root/build"
need_python test/requirements.txt
need_node 22
need_npm test/scenario/js
quietly npm install --prefix build/mcp-conformance --no-save --no-audit --ignore-scripts \
    @modelcontextprotocol/conformance@0.2.0-alpha.12
exec "$python" test/scenario/mcp_conformance.py \
    "$node" build/mcp-conformance/node_modules/.bin/conformance "$@"
