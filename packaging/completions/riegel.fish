# fish completion for riegel, which works out the answers itself.

function __riegel_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l lines (command riegel --complete $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case files folders
            set -l lead (string match --regex -- '^.*=' "$typed")
            set -l path (string replace --regex -- '^.*=' '' "$typed")
            set -l finder __fish_complete_path
            test $lines[1] = folders; and set finder __fish_complete_directories
            printf '%s\n' "$lead"($finder "$path")
        case commands
            complete --do-complete "$typed"
        case words
            printf '%s\n' $lines[2..]
    end
end

complete --command riegel --no-files --arguments '(__riegel_complete)'
