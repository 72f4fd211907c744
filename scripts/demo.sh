#!/usr/bin/env bash
# Installs what is missing, builds, records twenty emulated cameras and verifies the take.
#   demo.sh [TAKE]      TAKE is the folder to create; by default a new one under takes/.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
rigrec=$(realpath -m "${RIGREC_BUILD:-$root/build}")/rigrec

if (($# > 1)) || [[ ${1:-} == -* ]]; then
    echo "usage: demo.sh [TAKE]" >&2
    exit 2
fi

"$root/scripts/build.sh" rigrec

take=${1:-}
if [[ -z $take ]]; then
    mkdir -p "$root/takes"
    number=1
    while [[ -e $root/takes/demo-$number ]]; do
        number=$((number + 1))
    done
    take=$root/takes/demo-$number
fi

# Status 3 leaves a take with incomplete sets, which is still worth verifying and looking at.
status=0
run() {
    echo
    echo "\$ rigrec $*"
    "$rigrec" "$@" || status=$?
    ((status == 0 || status == 3)) || exit "$status"
}

run record "$root/configs/demo.ini" --emulate --out "$take" --sets 60 --png-every 30
run verify "$take"

echo
echo "The pictures are in $take/png/<camera>/, for example $take/png/cam01/00000000.png"
exit "$status"
