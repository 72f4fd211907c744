#!/usr/bin/env bash
# Installs what is missing and builds into build/, or into the folder that RIGREC_BUILD names.
#   build.sh [-DOPTION=VALUE...] [TARGET...]      With no target: the program and the unit tests.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
build=${RIGREC_BUILD:-$root/build}

options=()
targets=()
for argument in "$@"; do
    case $argument in
    -D*) options+=("$argument") ;;
    -*)
        echo "usage: build.sh [-DOPTION=VALUE...] [TARGET...]" >&2
        exit 2
        ;;
    *) targets+=(--target "$argument") ;;
    esac
done

"$root/scripts/install-deps.sh" build
# A folder that was configured by hand keeps its generator.
[[ -f $build/CMakeCache.txt ]] || options+=(-G Ninja)
cmake -S "$root" -B "$build" --log-level=NOTICE "${options[@]}"
cmake --build "$build" --parallel "$(nproc)" "${targets[@]}"
