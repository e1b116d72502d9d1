#!/usr/bin/env bash
# test/frameworks/run.sh [FRAMEWORK [PYTEST ARGUMENT...]]: tests one adapter, or each, against the
# real framework. A framework is a folder here. Their pins conflict, so each has an environment of
# its own in build/frameworks. The programs are those of $CORDON_BUILD, or else built in build/.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/lib.sh"
here=$root/test/frameworks

# check FRAMEWORK [PYTEST ARGUMENT...]
check() {
    local name=$1 tests=("$here/$1")
    local environment=$root/build/frameworks/$name
    local adapter=$root/clients/python/src/cordon/adapters/$name
    shift
    echo "== $name"
    [[ -d $environment ]] || quietly "$python" -m uv venv --python "$python" "$environment"
    quietly "$python" -m uv pip install --python "$environment" \
        -r "$here/requirements.txt" -r "$here/$name/requirements.txt"
    [[ ! -f $here/$name/driver.py ]] || tests+=("$here/test_contract.py")
    PYTHONPATH=$here/$name:$here:$root/clients/python/src "$environment/bin/python" -m pytest -q \
        -c "$here/pytest.ini" "${tests[@]}" "$@"
    # Only here are the framework's types installed.
    [[ -d $adapter ]] || adapter+=.py
    if [[ -e $adapter && $# == 0 ]]; then
        "$environment/bin/python" -m mypy --strict --cache-dir "$environment/mypy" "$adapter"
    fi
}

if [[ $# -gt 0 && ! -f $here/$1/requirements.txt ]]; then
    echo "There is no framework \"$1\": each is a folder of test/frameworks" >&2
    exit 2
fi
"$python" -m uv --version &>/dev/null || need_python "$here/requirements-uv.txt"
[[ -n ${CORDON_BUILD:-} ]] || build "$root/build"
export CORDON_BINARY=${CORDON_BUILD:-$root/build}/cordon
# Each framework reports to its maker unless it is told not to.
export OTEL_SDK_DISABLED=true DO_NOT_TRACK=1 LANGSMITH_TRACING=false \
    OPENAI_AGENTS_DISABLE_TRACING=1 CREWAI_DISABLE_TELEMETRY=true CREWAI_TRACING_ENABLED=false \
    ANONYMIZED_TELEMETRY=false LITELLM_LOCAL_MODEL_COST_MAP=true

if (($#)); then
    check "$@"
else
    for pins in "$here"/*/requirements.txt; do
        basename "${pins%/*}"
    done | CORDON_BUILD=${CORDON_BINARY%/*} xargs -n 1 -P "$(nproc)" "${BASH_SOURCE[0]}"
fi
