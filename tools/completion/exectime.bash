# shellcheck shell=bash
# Completion for exectime and its other programs. Where it offers nothing, bash offers files.

_exectime_values() {
    case "$1 $2" in
    "exectime-dump --format") echo table csv json onert folded prometheus ;;
    *" --format") echo table json ;;
    *" --by") echo op entry workload layer block ;;
    *" --cache-type") echo f16 q8_0 q4_0 ;;
    *" --executor") echo sequential parallel ;;
    "exectime-run --backends") echo cpu opencl cpu,opencl ;;
    esac
}

_exectime() {
    local command=${1##*/} call=("$1") current=$2 previous=$3 words
    COMPREPLY=()
    if [[ $command == exectime && $COMP_CWORD -gt 1 ]]; then
        command=${COMP_WORDS[1]}
        call+=("$command")
    fi
    # Bash makes three words of --format=json.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $command == record && $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    elif [[ $current == -* ]]; then
        words=$("${call[@]}" --usage 2>/dev/null | grep -o -- '--[a-z][a-z-]*')
    elif [[ $command == exectime ]]; then
        words=$("$1" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
    else
        words=$(_exectime_values "$command" "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _exectime exectime exectime-dump exectime-llama exectime-run
