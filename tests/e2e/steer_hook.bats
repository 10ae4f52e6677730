#!/usr/bin/env bats
# The agents' tool hook, `explain command`, and the shell parser behind both.
load common

setup() {
    common_setup
    user_policy <<'END'
{
  "commands": { "deny": ["curl"], "ask": ["git push"] },
  "tools": { "deny": ["my-hub/delete_*"] }
}
END
}

# before TEXT and after OUTPUT print an event of Claude Code's or Codex's shell tool.
before() {
    jq -n --arg text "$1" '{hook_event_name: "PreToolUse", cwd: env.WS, tool_name: "Bash",
        tool_input: {command: $text}}'
}

after() { before x | jq --arg out "$1" '.hook_event_name = "PostToolUse" | .tool_response = $out'; }

# hook AGENT runs the hook in a cell, on standard input.
hook() { cell "riegel hook $1" 2>/dev/null; }

reason() { jq -r '.hookSpecificOutput | select(.permissionDecision == "deny").permissionDecisionReason'; }
context() { jq -r '.hookSpecificOutput.additionalContext'; }

@test "the parser finds just the commands that shfmt finds" {
    python3 /mnt/source/tests/steer/compare_shfmt.py 1 300
}

@test "explain names the rule and its line, and calls nothing allowed that it cannot resolve" {
    run -1 riegel explain command 'ls && env A=1 curl x'
    [[ $output == deny* ]]
    has "$output" policy.json:2
    run -1 riegel explain command 'git -C x push'
    [[ $output == ask* ]]
    run -1 riegel explain command '$(echo curl) x'
    [[ $output == ask* ]]
    run -0 riegel explain command 'git commit -m "curl; git push"'
    [[ $output == allow* ]]
}

@test "the hook denies in each agent's form, and the run records it" {
    has "$(before 'ls; curl x' | hook claude | reason)" commands.deny
    has "$(before 'curl x' | jq '.tool_name = "Monitor"' | hook claude | reason)" commands.deny
    has "$(before 'ls; curl x' | hook codex | reason)" 'curl x'
    local args
    for args in '{"command": "curl x"}' '"{\"command\": \"curl x\"}"'; do
        same "$(echo "{\"toolName\": \"bash\", \"toolArgs\": $args}" | hook copilot | jq -r .permissionDecision)" deny
    done
    run -0 riegel log --json
    has "$(jq -r 'select(.target == "curl x").detail' <<<"$output")" 'reported by the cell'
}

@test "the hook leaves questions, and what it cannot resolve, to the gate" {
    local text
    for text in 'git push' '$x' 'echo Y3VybAo= | base64 -d | sh' ls; do
        same "$(before "$text" | hook codex)" ''
    done
}

@test "the hook stops a recursive delete of a root with no policy, in a cell and outside" {
    user_policy <<<'{}'
    has "$(before 'rm -rf ~' | hook claude | reason)" 'recursive delete'
    has "$(before 'rm -rf ../app' | riegel hook claude | reason)" 'recursive delete'
    same "$(before 'rm -rf build' | hook claude)" ''
}

@test "the hook denies an MCP tool by the agent's name for it" {
    tool() { before x | jq --arg name "$1" '.tool_name = $name'; }
    has "$(tool mcp__my-hub__delete_repo | hook claude | reason)" tools.deny
    has "$(tool mcp__my_hub__delete_repo | hook codex | reason)" tools.deny
    has "$(echo '{"toolName": "my-hub-delete_repo"}' | hook copilot)" tools.deny
    same "$(tool mcp__my-hub__list_repos | hook claude)" ''
}

@test "bad input lets the call go on" {
    local input
    for input in '' '[' '[]' '{"tool_name": 1, "tool_input": []}'; do
        run -0 hook copilot <<<"$input"
        same "$output" ''
    done
    run -2 riegel hook emacs </dev/null
}

@test "after a call the model hears of each denial once" {
    after '' >event
    cell 'curl x 2>/dev/null; echo >/dev/tcp/blocked.test/22
        riegel hook claude <event >first; riegel hook claude <event >second'
    has "$(context <first)" 'curl x'
    has "$(context <first)" 'riegel ask --net blocked.test'
    same "$(<second)" ''
}

@test "after a call the model hears why the kernel refused a path" {
    mkdir "$HOME/data"
    echo x >"$HOME/data/file"
    cell "{ cat ~/data/file /srv/far/away /usr/typo typo /tmp/typo; touch /usr/new
        python3 -c 'open(\"/etc/new\", \"w\")'; } >out 2>&1; true"
    output=$(after "$(<out)" | hook claude | context)
    has "$output" "riegel ask --read $HOME/data/file"
    has "$output" 'riegel ask --read /srv/far/away'
    has "$(grep /usr/new <<<"$output")" files.write
    has "$(grep /etc/new <<<"$output")" files.write
    lacks "$output" typo

    output=$(echo '{"toolName": "view", "toolArgs": {"path": "/srv/a"}, "error": "Path does not exist"}' |
        hook copilot | jq -r .additionalContext)
    has "$output" 'riegel ask --read /srv/a'
}

@test "a cell cannot put a made-up denial into the record" {
    cat >knock.py <<'END'
import socket, struct, sys
door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
door.connect("/run/riegel/door")
name = sys.argv[1].encode()
door.send(bytes([3, 3]) + struct.pack(">II", 0, len(name)) + name)
door.recv(4096)
END
    cell 'python3 knock.py curl; python3 knock.py made-up'
    same "$(riegel log --json | jq -r 'select(.decision == "deny").target')" curl
}
