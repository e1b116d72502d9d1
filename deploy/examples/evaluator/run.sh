#!/usr/bin/env bash
# Runs the example evaluator, or its report, in an environment of its own in build/evaluator/.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=deploy/lib.sh
source "$here/../../lib.sh"

case ${1:-} in
serve) program=evaluator.py ;;
report) program=report.py ;;
*)
    echo "usage: $0 serve [--port N] [--model FOLDER] | report [--model FOLDER]" >&2
    exit 2
    ;;
esac
python=$root/build/evaluator/bin/python
need_python "$here/requirements.txt"
# The matrices are small, so more threads only wait for each other on a busy machine.
OPENBLAS_NUM_THREADS=1 exec "$python" "$here/$program" "${@:2}"
