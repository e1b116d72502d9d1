#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests, some on PostgreSQL servers that they start.
# Arguments go to pytest: `test/run.sh -k inbox`. `test/run.sh -m slow` runs the rest: those that
# build something from nothing, and those that repeat a scenario on PostgreSQL.
# CORDON_SANITIZE=address,undefined or CORDON_SANITIZE=thread builds with those sanitizers, in a
# folder of its own. CORDON_WERROR=ON makes warnings errors.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../deploy/lib.sh"
cd "$root"

# The tests start their own servers, so the package is kept from making one for the system.
need_postgres() {
    local setting=/etc/postgresql-common/createcluster.d/cordon-tests.conf sudo=(sudo) status=0
    is_installed postgresql && return
    ((EUID != 0)) || sudo=()
    need_packages postgresql-common
    echo 'create_main_cluster = false' | "${sudo[@]}" install -D -m 644 /dev/stdin "$setting"
    need_packages postgresql || status=$?
    "${sudo[@]}" rm "$setting"
    return "$status"
}

# Whether /dev/shm can hold the tests' files and run the programs that they install. In a container
# it is often small, or mounted noexec.
has_room_in_memory() {
    local free options
    read -r free options < <(findmnt -nbo AVAIL,OPTIONS /dev/shm | tail -n 1) &&
        [[ -w /dev/shm && $options != *noexec* ]] && ((free > 4 << 30))
}

sanitizers=${CORDON_SANITIZE:-}
dir=$root/build
launcher=()
options=(-DCORDON_TESTS=ON -DCORDON_WERROR="${CORDON_WERROR:-OFF}" -DCORDON_SANITIZE="$sanitizers")
# Tests spend about half of their time waiting, unless a sanitizer slows the programs.
workers=$(($(nproc) * 2))
selection=(-m "not slow")
if [[ -n $sanitizers ]]; then
    dir=$root/build/sanitize
    workers=$(($(nproc) + 1))
    selection=(-m "not plain and not slow")
    # This compiles in half the time, and a report still names files and lines.
    options+=(-DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1 -DNDEBUG")
fi
if [[ $sanitizers == thread ]]; then
    dir=$root/build/tsan
    workers=$(nproc)
    # Its shadow memory does not fit the widest address randomisation of recent kernels.
    launcher=(setarch --addr-no-randomize)
    "${launcher[@]}" true 2>/dev/null || launcher=()
fi

need_packages "${build_packages[@]}" "${python_packages[@]}" \
    binutils check chromium-headless-shell curl git haproxy jq libfaketime openssl pgbouncer \
    dpkg-dev file iproute2 lintian nftables systemd # The last line: packaging and network rules.
[[ $* != *slow* ]] || need_packages firefox-esr
need_postgres
need_node 20
[[ $* != *slow* || $* == *'not slow'* ]] || test/peers/install.sh
# pip keeps one core busy for a minute, so the rest goes on beside it.
need_python test/requirements.txt &
pip=$!
trap wait EXIT
python=$root/build/venv-mcp1/bin/python need_python test/requirements-mcp1.txt
need_npm test/scenario/js
build "$dir" "${options[@]}"
wait "$pip"

# Container images often set this, and each worker of each run then compiles all the tests again.
unset PYTHONDONTWRITEBYTECODE
# Each scenario syncs a new database to disk several times, which can double its time.
if [[ -z ${TMPDIR:-} ]] && has_room_in_memory; then
    export TMPDIR=/dev/shm
fi

if [[ $sanitizers != thread ]]; then
    echo "== Unit tests${sanitizers:+ under $sanitizers}"
    ctest --test-dir "$dir" --parallel "$(nproc)" --output-on-failure --no-tests=error |
        sed -E '/^$|^ +Start +[0-9]+:| Passed +[0-9.]+ sec$/d'
fi
echo "== Scenarios${sanitizers:+ under $sanitizers}${CORDON_TEST_STORE:+, on $CORDON_TEST_STORE}"
# In conftest.py's order: xdist's own would leave the files of few, slow tests until the end.
CORDON_BUILD=$dir "${launcher[@]}" "$python" -m pytest -q -ra -n "$((workers < 8 ? workers : 8))" \
    --dist loadfile --no-loadscope-reorder --junitxml="$dir/scenario.xml" "${selection[@]}" "$@"
