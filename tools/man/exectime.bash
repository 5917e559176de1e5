# shellcheck shell=bash
# Completes commands, flags and choices from --help. Where it offers nothing, bash offers files.

_exectime() {
    local call=("$1") current=${2#=} previous=$3 pattern words
    COMPREPLY=()
    if [[ ${1##*/} == exectime && $COMP_CWORD -gt 1 ]]; then
        call+=("${COMP_WORDS[1]}")
    fi
    # Bash makes three words of --format=json.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ ${call[1]-} == record && $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    elif [[ $current == -* ]]; then
        pattern='s/^  (--[a-z-]+).*/\1/p'
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        pattern="s/^  $previous=([^ ]*\|[^ ]*).*/\1/p"
    elif [[ ${1##*/} == exectime && $COMP_CWORD -eq 1 ]]; then
        pattern='s/^  ([a-z]+)  .*/\1/p'
    else
        return
    fi
    words=$("${call[@]}" --help 2>/dev/null | sed -nE "$pattern" | tr '|' ' ')
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _exectime exectime exectime-dump exectime-llama exectime-run
