#!/usr/bin/env bash
# Installs what is missing, then builds and runs the tests twice: on PostgreSQL, in servers that they
# start, and then on SQLite under ASan and UBSan.
# Arguments go to pytest, as in `test/run.sh -k inbox`. CORDON_WERROR=ON makes warnings errors.
# CORDON_TSAN=1 runs the scenarios once under ThreadSanitizer instead.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../deploy/lib.sh"
cd "$root"

# suite TITLE DIR SANITIZERS [PYTEST_ARGUMENT...]
suite() {
    local title=$1 dir=$2 sanitizers=$3
    shift 3
    build "$dir" -DCORDON_TESTS=ON -DCORDON_WERROR="${CORDON_WERROR:-OFF}" \
        -DCORDON_SANITIZE="$sanitizers"
    echo "== $title"
    ctest --test-dir "$dir" --parallel 2 --output-on-failure --no-tests=error |
        sed -E '/^$|^ +Start +[0-9]+:| Passed +[0-9.]+ sec$/d'
    # By name: xdist's own order would leave the files of few, slow tests to run alone at the end.
    CORDON_BUILD=$dir "$python" -m pytest test/scenario -q -ra -n 3 --dist loadfile \
        --no-loadscope-reorder --junitxml="$dir/scenario.xml" "$@" ||
        [[ $? == 5 && -n $sanitizers ]] # 5: the arguments chose only tests marked `plain`.
}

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

need_packages binutils check chromium curl git haproxy jq openssl
need_packages dpkg-dev file iproute2 lintian nftables systemd # Packaging and network rules.
need_postgres
need_python test/requirements.txt
need_node 20
need_npm test/scenario/js
if [[ ${CORDON_TSAN:-} == 1 ]]; then
    build "$root/build/tsan" -DCORDON_TESTS=ON -DCORDON_SANITIZE=thread
    echo "== Scenarios under ThreadSanitizer"
    # Its shadow memory does not fit the widest address randomisation of recent kernels.
    fixed=(setarch --addr-no-randomize)
    "${fixed[@]}" true 2>/dev/null || fixed=()
    CORDON_BUILD=$root/build/tsan exec "${fixed[@]}" "$python" -m pytest test/scenario -q -ra -n 2 \
        -m "not plain" "$@"
fi
CORDON_TEST_STORE=postgresql suite "Tests, on PostgreSQL" "$root/build" "" "$@"
CORDON_TEST_STORE=sqlite suite "Tests under ASan and UBSan, on SQLite" "$root/build/sanitize" \
    address,undefined -m "not plain" "$@"
