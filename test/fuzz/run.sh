#!/usr/bin/env bash
# test/fuzz/run.sh [SECONDS] [TARGET...]: builds the libFuzzer targets and runs each for that long.
# Without SECONDS, each makes a fixed number of runs from a fixed seed.
# The build, logs, grown corpora and failing inputs go to $CORDON_FUZZ_BUILD, or else build/fuzz.
set -euo pipefail
# shellcheck source=deploy/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../deploy/lib.sh"
here=$root/test/fuzz
dir=$(realpath -m "${CORDON_FUZZ_BUILD:-$root/build/fuzz}")

length=(-seed=1 -runs=4000)
corpora=$dir/seeded
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
    length=("-max_total_time=$1")
    corpora=$dir/corpus
    shift
fi
targets=("$@")
if ((${#targets[@]} == 0)); then
    mapfile -t targets < <(basename -s .c "$here"/fuzz_*.c | cut -d_ -f2-)
fi
for target in "${targets[@]}"; do
    [[ -f $here/fuzz_$target.c ]] || {
        echo "There is no target \"$target\": each is a test/fuzz/fuzz_TARGET.c" >&2
        exit 2
    }
done

need_packages clang libclang-rt-dev llvm
build "$dir" -DCMAKE_C_COMPILER=clang -DCORDON_SANITIZE=fuzzer-no-link,address,undefined \
    -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS_FUZZ="-O1 -gline-tables-only"

rm -rf "$dir/seeded"
status=0
for target in "${targets[@]}"; do
    mkdir -p "$corpora/$target"
    if "$dir/fuzz_$target" "${length[@]}" -max_len=8192 -timeout=20 -close_fd_mask=3 \
        -dict="$here/words.dict" -artifact_prefix="$dir/$target-" \
        "$corpora/$target" "$here/seeds/$target" >"$dir/$target.log" 2>&1; then
        echo "$target: $(grep -w DONE "$dir/$target.log")"
    else
        echo "$target failed:"
        tail -n 60 "$dir/$target.log"
        status=1
    fi
done
exit "$status"
