#!/usr/bin/env bats
# once
# Completion: what riegel offers, and what the Tab key does in each real shell.
load common

SCRIPTS=/mnt/source/packaging/completions

offers() { riegel --complete "$@" | cut -f1 | xargs; }

@test "every command and every flag of each is offered" {
    local command flag count=0
    for command in $(riegel --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
        has " $(offers '') " " $command "
        for flag in $(riegel "$command" --help | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p'); do
            has " $(offers "$command" -) " " $flag "
            count=$((count + 1))
        done
    done
    ((count > 100))
}

@test "words and values follow the command's synopsis and the policy's keys" {
    same "$(offers c)" 'words checkup claude codex copilot'
    same "$(offers --net a.test '')" 'words claude codex copilot'
    same "$(offers home '')" 'words path reset'
    same "$(offers explain --json '')" 'words read write net command'
    same "$(offers policy '')" 'words show check trust add remove keys schema import export'
    same "$(offers policy add workspace.d)" 'words workspace.delete'
    same "$(offers policy add workspace.delete '')" 'words journal ask deny'
    same "$(offers policy export --to cla)" 'words claude claude-managed'
    same "$(offers run --mode '')" 'words direct live staged read-only'
    same "$(offers run --preset=np)" 'words --preset=npm'
    same "$(offers run --set git.sign=)" 'words git.sign=true git.sign=false'
    same "$(offers explain read '') $(offers policy import '') $(offers undo -- '')" 'files files files'
    same "$(offers -C '') $(offers run --workspace=)" 'folders folders'
    same "$(offers run '') $(offers ask --net a.test -- '')" 'commands commands'
    same "$(offers claude --mo) $(offers run ls -)" 'files files'
}

@test "a line that makes no sense gets no offer, and nothing is made" {
    run -0 riegel --complete undo --nonsense ''
    same "$output" words
    run -0 riegel --complete
    same "$(offers undo '')" words
    [[ ! -e ~/.local/state/riegel/runs ]]
}

# types KEYS RESULT: the keys and a Tab must leave this after "riegel ".
types() {
    terminal_keys -l "riegel $1"
    terminal_keys Tab
    eventually line_is "$2" || { terminal_screen >&2 && false; }
    terminal_keys C-e C-u
}

line_is() { [[ $(terminal_screen | grep 'riegel ' | tail -n 1) =~ ^'ready> riegel '"$1"\ *$ ]]; }

completes_in() {
    riegel run -q --name 'night$(touch${IFS}ran)' -- true || riegel run -q --name night -- true
    riegel run -q --name morning -- true
    mkdir sources
    touch sour.txt
    terminal_start "$1"
    terminal_shows 'ready>'
    types 'disc' discard
    types 'log --deni' 'log --denied'
    types 'run --mode=sta' 'run --mode=staged'
    types 'run --set limits.mem' 'run --set limits.memory='
    types 'run --set workspace.mode=rea' 'run --set workspace.mode=read-only'
    types 'undo mor' 'undo morning'
    types 'explain write READ' 'explain write README'
    types '--read=READ' '--read=README'
    types '-C sou' '-C sources/'
    types 'run -- sha256s' 'run -- sha256sum'
    [[ ! -e ran ]]
}

@test "bash completes" {
    echo "PS1='ready> '; source $SCRIPTS/riegel.bash" >~/.bashrc
    completes_in bash
}

@test "zsh completes" {
    echo "PS1='ready> '; bindkey -e; fpath+=($SCRIPTS); autoload compinit; compinit -u" >~/.zshrc
    completes_in zsh
}

@test "fish completes" {
    mkdir -p ~/.config/fish ~/.local/share/fish/generated_completions
    echo "function fish_prompt; printf 'ready> '; end
        set -g fish_autosuggestion_enabled 0; set -p fish_complete_path $SCRIPTS" >~/.config/fish/config.fish
    completes_in fish
}
