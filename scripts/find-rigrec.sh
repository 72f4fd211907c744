# shellcheck shell=bash
# Sourced by the scripts that run both from a checkout and from PREFIX/share/rigrec.

# Prints the program's path. In a checkout, it builds the program if that is missing.
find_rigrec() {
    local top=$1 program
    if [[ -f $top/CMakeLists.txt ]]; then
        program=${RIGREC_BUILD:-$top/build}/rigrec
        [[ -x $program ]] || "$top/scripts/build.sh" rigrec >&2 || return
    else
        program=${top%/share/rigrec}/bin/rigrec
    fi
    echo "$program"
}
