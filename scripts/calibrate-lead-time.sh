#!/usr/bin/env bash
# Builds rigrec if it is not built, and finds the lead that a rig's network needs.
#   calibrate-lead-time.sh RIG [OPTION...]      The options are those of `rigrec calibrate`.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
rigrec=${RIGREC_BUILD:-$root/build}/rigrec

[[ -x $rigrec ]] || "$root/scripts/build.sh" rigrec >&2
exec "$rigrec" calibrate "$@"
