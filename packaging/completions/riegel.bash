# shellcheck shell=bash
# bash completion for riegel, which works out the answers itself.

_riegel() {
    local line=${COMP_LINE:0:COMP_POINT} words lines word
    # Not COMP_WORDS, which is also split at = and :.
    # shellcheck disable=SC2162 # A backslash joins words, as it does for the shell.
    IFS=$' \t\n' read -a words <<<"$line"
    [[ $line == *[^\\]' ' ]] && words+=('')
    mapfile -t lines < <(command riegel --complete "${words[@]:1}" 2>/dev/null)

    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    commands) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    words)
        for word in "${lines[@]:1}"; do
            word=${word%%$'\t'*}
            [[ $word == *= ]] && compopt -o nospace
            printf -v word %q "${word#"${words[-1]%"$2"}"}"
            COMPREPLY+=("$word")
        done
        ;;
    esac
}

complete -F _riegel riegel
