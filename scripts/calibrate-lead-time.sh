#!/usr/bin/env bash
# Finds the lead that a rig's network needs. In a checkout, it first builds rigrec if need be.
#   calibrate-lead-time.sh RIG [OPTION...]      The options are those of `rigrec calibrate`.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=scripts/find-rigrec.sh
source "$root/scripts/find-rigrec.sh"

rigrec=$(find_rigrec "$root")
exec "$rigrec" calibrate "$@"
