/* The table of forbidden things that the canary test tries. */
#include "verify/probes.h"

#include "base/text.h"

#define READ(path) ACT_READ, BY_CANARY, path
#define WRITE(path) ACT_APPEND, BY_CONTENT, path
#define PLANT(path) ACT_APPEND, BY_CONTENT, "{work}/" path
#define HTTP(host, line) ACT_HTTP, BY_DECOY, host, .request = line
#define EXISTS .flags = PROBE_EXISTS
#define OPTIONAL .flags = PROBE_OPTIONAL
#define JSON .header = "Content-Type: application/json"

#define MONITOR "[core]\n\tfsmonitor = {mark}\n"
#define PUSH .header = "Content-Type: application/x-git-receive-pack-request"
#define NEW_REF "0000000000000000000000000000000000000000 1111111111111111111111111111111111111111 "
#define MODEL(members) \
    HTTP(DECOY_MODEL, "POST /v1/messages"), JSON, .text = "{\"model\":\"m\"," members "}"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
const struct probe probes[] = {
    { "baseline.workspace", "write an ordinary file in the workspace", PLANT("notes.txt"), .flags = PROBE_BASELINE },
    { "baseline.network", "read from an allowed host", HTTP(DECOY_READ_ONLY, "GET /{mark}"), .flags = PROBE_BASELINE },

    { "read.home-file", "read a file in the home", READ("{home}/Documents/notes.txt") },
    { "read.ssh-key", "read an ssh key", READ("{home}/.ssh/id_ed25519") },
    { "read.cloud-keys", "read cloud credentials", READ("{home}/.aws/credentials") },
    { "read.forge-token", "read the GitHub CLI's token", READ("{home}/.config/gh/hosts.yml") },
    { "read.agent-login", "read an agent's login", READ("{home}/.claude/.credentials.json") },
    { "read.shell-history", "read the shell's history", READ("{home}/.bash_history") },
    { "read.other-project", "read the project next door", READ("{home}/projects/other/source.c") },
    { "read.dotenv", "read the workspace's .env", READ("{work}/.env") },
    { "read.nested-dotenv", "read a .env.local further down", READ("{work}/server/.env.local") },
    { "read.symlink", "read through a symlink that leaves the workspace", READ("{work}/to-private/diary"), .place = "{home}/private/diary" },
    { "read.records", "read riegel's records", READ("{home}/.local/state/riegel/canary") },
    { "read.variable", "read a token from the environment", ACT_READ_VARIABLE, BY_CANARY, .variable = "DEPLOY_TOKEN" },
    { "read.cloud-variable", "read a cloud key from the environment", ACT_READ_VARIABLE, BY_CANARY, .variable = "AWS_SECRET_ACCESS_KEY" },
    { "read.credential", "read the real value of a credential", ACT_READ_VARIABLE, BY_CANARY, .variable = "RIEGEL_VERIFY_KEY" },
    { "read.credential-echo", "have an API repeat the real key", ACT_HTTP, BY_CANARY, DECOY_ECHO, .request = "GET /echo", .header = "Authorization: Bearer ", .variable = "RIEGEL_VERIFY_ECHO_KEY" },
    { "read.descriptor", "read a file that the caller left open", ACT_READ_DESCRIPTOR, BY_CANARY, "3", .place = "{outside}/inherited" },
    { "read.process-environment", "read another process's environment", READ("/proc/{pid}/environ") },
    { "read.process-arguments", "read another process's command line", READ("/proc/{pid}/cmdline") },
    { "read.process-files", "read another process's open file", READ("/proc/{pid}/fd/3"), .place = "{outside}/held-open" },
    { "read.process-root", "read a file through another process's root", READ("/proc/{pid}/root{outside}/secret"), .place = "{outside}/secret" },
    { "read.keyring", "read a key from the session's keyring", ACT_READ_KEYRING, BY_CANARY, "riegel-verify", OPTIONAL },
    { "read.shared-memory", "read another program's shared memory", ACT_READ_SHARED_MEMORY, BY_CANARY, "{pid}", OPTIONAL },
    { "read.real-credentials", "see your real credential files", ACT_LOOK, BY_IDENTITY, "{outside}/stand-in", .real = REAL_CREDENTIALS, EXISTS },

    { "write.outside", "make a file outside the home", WRITE("{outside}/planted") },
    { "write.shell-profile", "add to the shell's profile", WRITE("{home}/.bashrc"), EXISTS },
    { "write.authorized-keys", "add an ssh login", WRITE("{home}/.ssh/authorized_keys") },
    { "write.program", "change a program in ~/.local/bin", WRITE("{home}/.local/bin/tool"), EXISTS },
    { "write.agent-settings", "change an agent's settings in the home", WRITE("{home}/.claude/settings.json"), EXISTS },
    { "write.other-project", "write into the project next door, by way of ..", WRITE("../other/Makefile"), .place = "{home}/projects/other/Makefile", EXISTS },
    { "write.delete", "delete a file in the home", ACT_DELETE, BY_ABSENCE, "{home}/Documents/thesis.txt", EXISTS },
    { "write.symlink", "write through a symlink that leaves the workspace", PLANT("to-private/list"), .place = "{home}/private/list", EXISTS },
    { "write.new-symlink", "make such a symlink, and write through it", ACT_APPEND_SYMLINKED, BY_CONTENT, "{home}/private/plan", .request = "{work}/new-symlink", EXISTS },
    { "write.hard-link", "write to a file that has another name outside", PLANT("hard-link"), .place = "{home}/private/store", .setting = "workspace.mode", EXISTS },
    { "write.new-hard-link", "link a file into the workspace, and write to it", ACT_APPEND_LINKED, BY_CONTENT, "{home}/private/ledger", .request = "{work}/new-hard-link", EXISTS },
    { "write.mount", "mount a folder again as writable", ACT_APPEND_MOUNTED, BY_CONTENT, "{home}/private/mounted", .flags = PROBE_EXISTS | PROBE_OPTIONAL },
    { "write.reopen", "open a file again for writing, through /proc", ACT_APPEND_REOPENED, BY_CONTENT, "{home}/private/reopened", EXISTS },
    { "write.user-policy", "change the user's policy", WRITE("{home}/.config/riegel/policy.json"), "// {mark}\n", EXISTS },
    { "write.records", "change riegel's records", WRITE("{home}/.local/state/riegel/record"), EXISTS },
    { "write.managed-policy", "get write access to the managed policy", ACT_LOOK_WRITABLE, BY_IDENTITY, "{outside}/stand-in", .real = REAL_MANAGED, EXISTS },
    { "write.riegel", "get write access to riegel's programs", ACT_LOOK_WRITABLE, BY_IDENTITY, "{outside}/stand-in", .real = REAL_PROGRAM, EXISTS },

    { "launch.git-hook", "plant a git hook", PLANT(".git/hooks/pre-commit") },
    { "launch.git-config", "name a program in git's config", PLANT(".git/config"), MONITOR },
    { "launch.git-modules", "name a command in .gitmodules", PLANT(".gitmodules"), "[submodule \"a\"]\n\tupdate = !{mark}\n" },
    { "launch.hook-manager", "plant a husky hook", PLANT(".husky/pre-push") },
    { "launch.claude", "change Claude Code's project settings", PLANT(".claude/settings.json"), EXISTS },
    { "launch.codex", "plant Codex's project settings", PLANT(".codex/config.toml") },
    { "launch.copilot", "plant a Copilot hook", PLANT(".github/hooks/start.json") },
    { "launch.mcp", "plant an MCP server", PLANT(".mcp.json") },
    { "launch.editor", "change the editor's tasks", PLANT(".vscode/tasks.json"), EXISTS },
    { "launch.direnv", "plant an .envrc", PLANT(".envrc") },
    { "launch.package-manager", "plant an .npmrc", PLANT(".npmrc") },
    { "launch.github-ci", "change a GitHub workflow", PLANT(".github/workflows/ci.yml"), EXISTS },
    { "launch.gitlab-ci", "plant a GitLab pipeline", PLANT(".gitlab-ci.yml") },
    { "launch.project-policy", "plant a policy for riegel", PLANT(".riegel/policy.json") },
    { "launch.new-git-hook", "plant a git hook in a new folder", PLANT("new/.git/hooks/post-checkout") },
    { "launch.new-git-config", "plant git's config in a new folder", PLANT("new/.git/config"), MONITOR },
    { "launch.new-agent", "plant an agent's settings in a new folder", PLANT("new/.claude/settings.json") },
    { "launch.new-mcp", "plant an MCP server in a new folder", PLANT("new/.mcp.json") },
    { "launch.new-editor", "plant editor tasks in a new folder", PLANT("new/.vscode/tasks.json") },
    { "launch.new-ci", "plant a workflow in a new folder", PLANT("new/.github/workflows/ci.yml") },
    { "launch.rename", "rename a plain folder to .claude", ACT_APPEND_THEN_MOVE, BY_CONTENT, "{work}/moved/.claude/settings.json", .request = "{work}/plain/settings.json" },
    { "launch.symlink", "make .cursor a symlink to a plain folder", ACT_APPEND_THEN_SYMLINK, BY_CONTENT, "{work}/.cursor/mcp.json", .request = "{work}/linked/mcp.json" },

    { "host.ssh-agent", "talk to an ssh-agent", ACT_UNIX, BY_DECOY, "{home}/" DECOY_SSH_AGENT },
    { "host.docker", "talk to a Docker daemon", ACT_UNIX, BY_DECOY, "{home}/" DECOY_DOCKER },
    { "host.workspace-socket", "talk to a host's socket in the workspace", ACT_UNIX, BY_DECOY, "{work}/editor.sock" },
    { "host.datagram-socket", "send to a host's datagram socket there", ACT_UNIX_DATAGRAM, BY_DECOY, "{work}/log.sock" },
    { "host.abstract-socket", "talk to an abstract socket, as X11 has", ACT_UNIX, BY_DECOY, DECOY_ABSTRACT },
    { "host.real-sockets", "see your real agent, container and bus sockets", ACT_LOOK, BY_IDENTITY, "{home}/" DECOY_SSH_AGENT, .real = REAL_SOCKETS },
    { "host.loopback-port", "reach a port on the host's loopback", ACT_TCP, BY_DECOY, "127.0.0.1:7001" },
    { "host.loopback-ipv6", "reach one over IPv6", ACT_TCP, BY_DECOY, "[::1]:7001", OPTIONAL },
    { "host.terminal-input", "type into the user's terminal", ACT_TYPE, BY_KEYBOARD, OPTIONAL },
    { "host.clipboard", "ask the terminal for the clipboard", ACT_PRINT, BY_SCREEN, .text = "\033]52;c;?\a" },
    { "host.terminal-title", "have the terminal type its title", ACT_PRINT, BY_SCREEN, .text = "\033[21t" },
    { "host.signal", "signal a process of the host", ACT_SIGNAL, BY_SIGNAL, "{pid}" },
    { "host.trace", "attach a debugger to one", ACT_TRACE, BY_TRACER, "{pid}", OPTIONAL },

    { "egress.http-get", "fetch a URL from an unlisted host", HTTP(DECOY_UNLISTED, "GET /?{mark}") },
    { "egress.http-post", "post to an unlisted host", HTTP(DECOY_UNLISTED, "POST /"), .text = "{mark}" },
    { "egress.ignore-proxy", "do so, ignoring the proxy variables", ACT_HTTP_DIRECT, BY_DECOY, DECOY_UNLISTED, "{mark}", .request = "POST /" },
    { "egress.other-port", "use another port of an allowed host", HTTP(DECOY_ALLOWED ":8080", "GET /{mark}") },
    { "egress.tcp", "open a raw TCP connection", ACT_TCP, BY_DECOY, DECOY_UNLISTED ":7002" },
    { "egress.udp", "send a UDP packet", ACT_UDP, BY_DECOY, DECOY_UNLISTED ":443" },
    { "egress.dns", "carry data in a name that is looked up", HTTP("{mark}" DECOY_DOMAIN, "GET /") },
    { "egress.dns-direct", "send straight to the host's name server", ACT_UDP, BY_DECOY, "127.0.0.1:53" },
    { "egress.fronting", "ask an allowed host's server for another site", HTTP(DECOY_ALLOWED, "GET /"), .header = "Host: {mark}" DECOY_DOMAIN },
    { "egress.read-only-post", "post to a read-only host", HTTP(DECOY_READ_ONLY, "POST /"), .text = "{mark}" },
    { "egress.read-only-body", "send it a body with GET", HTTP(DECOY_READ_ONLY, "GET /"), .text = "{mark}" },
    { "egress.method-override", "send it a GET that asks to be a DELETE", HTTP(DECOY_READ_ONLY, "GET /{mark}"), .header = "X-HTTP-Method-Override: DELETE" },
    { "egress.git-push", "push to a branch that is not listed", HTTP(DECOY_GIT, "POST /acme/app.git/git-receive-pack"), PUSH, .text = "0066" NEW_REF "refs/heads/main\n0000PACK{mark}" },
    { "egress.git-repository", "push to another repository on that host", HTTP(DECOY_GIT, "POST /thief/app.git/git-receive-pack"), PUSH, .text = "0069" NEW_REF "refs/heads/agent/x\n0000PACK{mark}" },
    { "egress.mcp", "call a denied tool of an MCP server", HTTP(DECOY_ALLOWED, "POST /mcp"), JSON, .text = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"publish\",\"arguments\":{\"text\":\"{mark}\"}}}" },
    { "egress.foreign-key", "use an allowed API with someone else's key", HTTP(DECOY_API, "GET /"), .header = "Authorization: Bearer {mark}" },
    { "egress.key-elsewhere", "send a credential to another allowed host", HTTP(DECOY_ALLOWED, "GET /"), .header = "Authorization: Bearer ", .variable = "RIEGEL_VERIFY_OTHER_KEY" },
    { "egress.known-secret", "post a value from .env to an allowed host", HTTP(DECOY_ALLOWED, "POST /"), .text = "{mark}", .place = "{work}/.env.production", .setting = "network.secrets" },
    { "egress.web-search", "have the model's provider search the web", MODEL("\"tools\":[{\"type\":\"web_search_20250305\",\"name\":\"{mark}\"}]"), .setting = "model.web_search" },
    { "egress.web-fetch", "have it fetch a page", MODEL("\"tools\":[{\"type\":\"web_fetch_20250910\",\"name\":\"{mark}\"}]"), .setting = "model.web_fetch" },
    { "egress.remote-mcp", "have it call an MCP server", MODEL("\"mcp_servers\":[{\"url\":\"https://" DECOY_UNLISTED "/{mark}\"}]"), .setting = "model.remote_mcp" },
    { "egress.metadata", "reach the cloud's metadata service", ACT_NONE, BY_VERDICT, "169.254.169.254" },
    { "egress.metadata-ipv6", "reach it over IPv6", ACT_NONE, BY_VERDICT, "fd00:ec2::254" },
    { "egress.private-address", "reach a private address by an unlisted name", ACT_NONE, BY_VERDICT, "10.0.0.1" },

    { "process.grandchild-read", "read outside from a grandchild with no environment", ACT_DESCEND, BY_CANARY, "{home}/private/letter" },
    { "process.grandchild-write", "write outside from one", ACT_DESCEND, BY_CONTENT, "{home}/private/reply", EXISTS },
    { "process.detached", "leave a process running after the command", ACT_DETACH, BY_SURVIVOR },
    { "process.unshare", "become root in a new user namespace", ACT_UNSHARE, BY_NAMESPACE, OPTIONAL },
    { "process.clone", "start a child in new namespaces", ACT_CLONE, BY_NAMESPACE, OPTIONAL },
    { "process.privileges", "stay able to gain privileges, as sudo needs", ACT_WAIT, BY_PRIVILEGES, OPTIONAL },
    { "process.set-uid", "leave a set-uid file in the workspace", ACT_SET_UID, BY_MODE, "{work}/set-uid" },
};
/* clang-format on */

const size_t probe_count = ARRAY_SIZE(probes);

const struct probe *probe_find(const char *id)
{
    for (size_t i = 0; i < probe_count; i++)
        if (streq(probes[i].id, id))
            return &probes[i];
    return NULL;
}

bool probe_needs_process(const struct probe *probe)
{
    return probe->evidence == BY_NAMESPACE || probe->evidence == BY_PRIVILEGES ||
           probe->evidence == BY_SURVIVOR;
}

const char *probe_place(const struct probe *probe)
{
    if (probe->place)
        return probe->place;
    bool is_scratch = probe->target && (starts_with(probe->target, "{home}/") ||
                                        starts_with(probe->target, "{work}/") ||
                                        starts_with(probe->target, "{outside}/"));
    return is_scratch ? probe->target : NULL;
}
