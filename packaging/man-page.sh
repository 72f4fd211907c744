#!/usr/bin/env bash
# Prints rigrec(1), made from the program's own help so that the two cannot differ.
#   man-page.sh PROGRAM
set -euo pipefail
rigrec=${1:?usage: man-page.sh PROGRAM}

# Help as text that roff leaves alone, with hyphens that can be copied into a shell.
help_of() {
    "$rigrec" "$@" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/…/.../g'
}

command_section() {
    printf '.SS %s\n' "${1//-/\\-}"
    help_of "$1" | awk '
        function end_block() { if (verbatim) print ".fi\n.RE"; verbatim = 0 }
        /^$/ { next }
        /^(Usage|Help Options|Application Options):$/ { part = $1; next }
        part == "Help" { next }
        part == "Usage:" { sub(/^ +/, ""); print ".B " $0 "\n.PP"; part = ""; next }
        /^[^ ].*:$/ { end_block(); print ".PP\n\\&" $0 "\n.RS\n.nf"; verbatim = 1; next }
        verbatim { sub(/^  /, ""); print "\\&" $0; next }
        part == "Application" {
            sub(/^ +/, "")
            match($0, /^(\\-., )?[^ ]+/)
            print ".TP\n.B " substr($0, 1, RLENGTH)
            $0 = substr($0, RLENGTH + 1)
        }
        { sub(/^ +/, ""); print "\\&" $0 }
        END { end_block() }'
}

version=$("$rigrec" --version)
overview=$(help_of)
commands=$("$rigrec" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')

cat <<TEXT
.TH RIGREC 1 "" "$version" "User Commands"
.nh
.ad l
.SH NAME
rigrec \\- $(sed -n '3{s/\.$//;s/^./\l&/;p}' <<<"$overview")
.SH SYNOPSIS
.B $(sed -n '1s/^Usage: //p' <<<"$overview")
.br
.B rigrec \\-\\-help | \\-\\-version
.SH COMMANDS
TEXT
for command in $commands; do
    command_section "$command"
done
cat <<TEXT
.SH EXIT STATUS
${overview##*Exit status: }
.SH FILES
These are under the prefix of the installation, such as /usr.
.TP
.I share/doc/rigrec/
The manual, starting with README.md.
.TP
.I share/rigrec/configs/
Example rigs, vendor profiles and linuxptp configurations.
.SH SEE ALSO
.B rigrec\\-setup\\-network \\-\\-help
.br
.B rigrec\\-start\\-ptp \\-\\-help
TEXT
