#!/usr/bin/env bash
# Builds the libFuzzer targets of tests/fuzz with ASan and UBSan, and runs them all at once.
#   fuzz.sh [SECONDS] [TARGET...]      60 seconds by default; 0 only replays the corpus.
# Each target keeps its corpus, its log and any failing input in build-fuzz/runs/TARGET.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
export RIGREC_BUILD=$root/build-fuzz

seconds=60
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
    seconds=$((10#$1))
    shift
fi
mapfile -t known < <(basename -s .c "$root"/tests/fuzz/fuzz_*.c | sed 's/^fuzz_//')
targets=("${@:-${known[@]}}")
for target in "${targets[@]}"; do
    if [[ ! -f $root/tests/fuzz/fuzz_$target.c ]]; then
        echo "usage: fuzz.sh [SECONDS] [TARGET...], where a target is one of: ${known[*]}" >&2
        exit 2
    fi
done

"$root/scripts/install-deps.sh" fuzz
CC=clang-14 "$root/scripts/build.sh" -DRIGREC_FUZZ=ON -DRIGREC_CUDA=OFF \
    -DRIGREC_SANITIZE=address,undefined "${targets[@]/#/fuzz_}" >&2

# In memory, since some targets write and sync files for every input.
TMPDIR=$(mktemp -d -p /dev/shm)
declare -A pids=()
clean_up() {
    ((${#pids[@]} == 0)) || kill "${pids[@]}" 2>/dev/null || true
    wait
    rm -rf "$TMPDIR"
}
trap clean_up EXIT
export TMPDIR G_SLICE=always-malloc G_DEBUG=fatal-criticals UBSAN_OPTIONS=print_stacktrace=1

limit=-max_total_time=$seconds
((seconds > 0)) || limit=-runs=0
for target in "${targets[@]}"; do
    run=$RIGREC_BUILD/runs/$target
    mkdir -p "$run/corpus"
    RIGREC_FUZZ_CORPUS=$run/corpus "$RIGREC_BUILD/fuzz/fuzz_$target" "$limit" -timeout=20 \
        -keep_seed=1 -print_final_stats=1 -artifact_prefix="$run/" "$run/corpus" >"$run/log" 2>&1 &
    pids[$target]=$!
done

failed=0
printf '%-8s %12s %7s  %s\n' target executions edges result
for target in "${targets[@]}"; do
    log=$RIGREC_BUILD/runs/$target/log
    result=clean
    if ! wait "${pids[$target]}"; then
        result="FAILED: see $log"
        failed=1
    fi
    unset "pids[$target]"
    executions=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
    edges=$(sed -n 's/^#.* cov: \([0-9]*\) .*/\1/p' "$log" | tail -n 1)
    printf '%-8s %12s %7s  %s\n' "$target" "${executions:--}" "${edges:--}" "$result"
done
((failed == 0))
