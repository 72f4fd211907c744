# shellcheck shell=bash
# Bash completion for rigrec. Commands, options and choices come from the program's --help.

_rigrec_offer() {
    local word
    for word in "${@:2}"; do
        [[ $word != "$1"* ]] || COMPREPLY+=("$word")
    done
}

_rigrec_offer_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

# The choices of an option are its placeholder, "a|b", or end its text: "...: a (why), b or c".
_rigrec_choices() {
    if [[ $1 == *'|'* ]]; then
        echo "${1//|/ }"
    else
        sed -E -e 's/ \([^)]*\)//g' -e 's/.*: //' \
            -e '/^[a-z0-9-]+(, [a-z0-9-]+)* or [a-z0-9-]+$/!d' -e 's/,| or//g' <<<"$2"
    fi
}

_rigrec_offer_value() {
    local typed=$1 option=$2 placeholder=$3 text=$4 words
    if [[ $option == --interface ]]; then
        mapfile -t words < <(sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev)
    else
        read -ra words < <(_rigrec_choices "$placeholder" "$text")
    fi
    if ((${#words[@]} > 0)); then
        _rigrec_offer "$typed" "${words[@]}"
    elif [[ $placeholder =~ ^(RIG|TAKE|PATH|FILE|DIR|FOLDER)$ ]]; then
        _rigrec_offer_files "$typed"
    fi
}

_rigrec() {
    local program=${1/#\~\//$HOME/} typed=${COMP_WORDS[COMP_CWORD]} help words
    local before=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        mapfile -t words < <("$program" --help 2>/dev/null | sed -n 's/^  \([a-z-]\+\) .*/\1/p')
        _rigrec_offer "$typed" "${words[@]}" --help --version
        return
    fi
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return

    # Bash splits --store=raw into three words.
    if [[ $typed == = ]]; then
        typed=''
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    local line options=() pattern='^  (-., )?(--[a-z0-9-]+)(=([^ ]+))? +(.*)'
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        options+=("${BASH_REMATCH[2]}")
        if [[ ${BASH_REMATCH[2]} == "$before" && -n ${BASH_REMATCH[4]} ]]; then
            _rigrec_offer_value "$typed" "$before" "${BASH_REMATCH[4]}" "${BASH_REMATCH[5]}"
            return
        fi
    done <<<"$help"

    # The first operand, as the usage line has it.
    read -r _ _ _ line _ < <(sed -n 2p <<<"$help")
    if [[ $typed == -* || $line == -* ]]; then
        _rigrec_offer "$typed" "${options[@]}"
    elif [[ $line == *'|'* ]]; then
        IFS='|' read -ra words <<<"$line"
        _rigrec_offer "$typed" "${words[@]}"
    else
        _rigrec_offer_files "$typed"
    fi
}

complete -F _rigrec rigrec
