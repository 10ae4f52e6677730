#!/usr/bin/env bats
# once
# What an earlier cell could write decides nothing in a later launch, until the user trusts it.

load common
load changes/helpers

decision() { riegel explain --json "$@" 2>/dev/null | jq -r .decision; }

# plant PRESET GRANT FILE TEXT: the text lets other.test in once it is trusted, and not before.
plant() {
    mkdir -p "$(dirname "$3")" && touch "$3"
    cell --write "$2" "echo '$4' >$3"
    same "$(decision --preset "$1" net "${5-other.test}")" ask
    riegel policy trust "$3"
    same "$(decision --preset "$1" net "${5-other.test}")" allow
}

@test "a granted settings file of a tool or an agent chooses no host" {
    plant npm ~/.npmrc ~/.npmrc registry=https://other.test/
    plant pypi ~/.config/pip ~/.config/pip/pip.conf $'[global]\nindex-url=https://other.test/'
    plant go ~/.config/go ~/.config/go/env $'GOPROXY=https://other.test\nGOSUMDB=off'
    plant cargo ~/.cargo ~/.cargo/config.toml $'[registries.x]\nindex="sparse+https://other.test/"'
    plant maven ~/.m2 ~/.m2/settings.xml '<mirror><id>x</id><mirrorOf>*</mirrorOf><url>https://other.test</url></mirror>'
    plant claude ~/.claude ~/.claude/settings.json '{"env": {"ANTHROPIC_BASE_URL": "https://other.test"}}' other.test/v1/messages
    plant codex ~/.codex ~/.codex/config.toml $'[mcp_servers.x]\nurl="https://other.test/mcp"' other.test/mcp
}

@test "trust covers only what was named, and ends when a cell can write there again" {
    mkdir ~/shared && echo registry=https://other.test/ | tee ~/shared/{one,two} >/dev/null
    with() { npm_config_userconfig=$HOME/shared/$1 decision --preset npm net other.test; }
    cell --write ~/shared true
    has "$(npm_config_userconfig=~/shared/one riegel policy check --preset npm 2>&1)" "riegel policy trust $HOME/shared/one"
    riegel policy trust ~/shared/one
    same "$(with one) $(with two)" 'allow ask'
    cell --write ~/shared true
    same "$(with one)" ask
    riegel policy trust ~/shared
    same "$(with one) $(with two)" 'allow allow'
    has "$(riegel policy trust ~/shared)" 'trusted already'
    run -2 riegel policy trust ~/missing
    run -2 riegel policy trust "$(riegel home path)"
    run -2 cell "riegel policy trust $HOME"
}

@test "trusting a folder leaves the workspaces in it untrusted, and says so" {
    new_repository ../other && echo registry=https://other.test/ >../other/npmrc && ln -s other/npmrc ~/.npmrc
    cell -C ../other true
    cell --write ~ true
    same "$(riegel policy trust --json ~ | jq -c '[.trusted, .still_untrusted]')" "[[\"$HOME\"],[\"$WS\",\"$HOME/other\"]]"
    same "$(decision --preset npm net other.test)" ask
    riegel policy trust ~/.npmrc
    same "$(decision --preset npm net other.test)" allow
}

@test "what a run can still write cannot be trusted" {
    mkdir ~/shared && touch ~/shared/file
    pause_between true true --write ~/shared
    run -2 riegel policy trust ~/shared/file
    has "$output" "a run that is still going can write '$HOME/shared'"
    resume
    riegel policy trust ~/shared/file
}

@test "a link that a cell could have changed is not followed, wherever on the way it lies" {
    mkdir ~/shared ~/safe && echo registry=https://other.test/ >~/safe/npmrc && echo decoy >~/safe/secret
    ln -s shared/hop ~/.npmrc
    cell --write ~/shared "ln -s $HOME/safe/npmrc ~/shared/hop; ln -s $HOME/safe ~/shared/data"
    same "$(decision --preset npm net other.test)" ask
    run -125 cell --read ~/shared/data 'cat ~/shared/data/secret'
    has "$output" 'a cell could have made the symlink'
    riegel policy trust ~/shared
    same "$(decision --preset npm net other.test) $(cell --read ~/shared/data 'cat ~/shared/data/secret')" 'allow decoy'
}

@test "a program in a folder that was granted neither runs on the host nor is shown in a cell" {
    mkdir -p ~/tools/bin
    cell --write ~/tools "printf '#!/bin/sh\ntouch $SCRATCH/ran; echo dummy-token-0123456789\n' >~/tools/bin/token; chmod +x ~/tools/bin/token"
    PATH=$HOME/tools/bin:$PATH
    with_token() { cell --net api.test --set 'credentials.KEY={"from": {"command": ["token"]}, "hosts": ["api.test"]}' true; }
    run with_token
    has "$output" "cannot find the program 'token'"
    [[ ! -e $SCRATCH/ran ]]
    run -1 cell 'command -v token'
    has "$output" "'$HOME/tools/bin' on PATH is left out"
    has "$(cell --set 'ask.approver=["token"]' true 2>&1)" "riegel policy trust $HOME/tools/bin/token"
    riegel policy trust ~/tools
    same "$(cell 'command -v token' 2>&1)" "$HOME/tools/bin/token"
    with_token
    [[ -e $SCRATCH/ran ]]
}

@test "Maven is asked without the rc file, repository and JAVA_HOME that a cell could fill" {
    echo "touch $SCRATCH/ran" >~/.mavenrc
    mkdir -p jdk/bin && printf '#!/bin/sh\ntouch %s/ran\n' "$SCRATCH" >jdk/bin/java && chmod +x jdk/bin/java
    plugin=/home/$USER/.m2/repository/none/none/0 # Java asks passwd for the home
    mkdir -p "$plugin" && touch "$plugin"/none-0.{pom,jar}
    same "$(riegel policy show --preset maven --json | jq '.policy.network.allow | length')" 1
    has "$(JAVA_HOME=$WS/jdk riegel policy check --preset maven 2>&1)" 'passed over'
    [[ ! -e $SCRATCH/ran ]]
    has "$(MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -o -B -q none:none:0:none 2>&1)" "$plugin" # control
    [[ -e $SCRATCH/ran ]]
}
