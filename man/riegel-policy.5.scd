riegel-policy(5)

# NAME

riegel-policy - what a riegel cell may read, write, reach and run

# SYNOPSIS

_/etc/riegel/policy.json_++
_/etc/riegel/policy.d/\*.json_++
_~/.config/riegel/policy.json_++
_.riegel/policy.json_

# DESCRIPTION

A policy is a JSON object; comments and trailing commas are allowed. Every key
is optional, and a dot in a name below stands for a nested object. An unknown or
repeated key, a wrong type or a pattern that can never match is an error, and
then nothing runs. *riegel policy check* validates a policy, and
*riegel explain* says which rule decides a case.

```
{
  "presets": ["npm", "github-read"],
  "workspace": { "protect": ["deploy/**"] },
  "files": { "read": ["~/datasets"], "hide": ["*.pem"] },
  "network": { "allow": ["api.example.org"] },
  "commands": { "ask": ["git push"] },
  "limits": { "time": "2h", "memory": "8G" },
}
```

# LAYERS

The layers are merged in this order: the managed files in _/etc/riegel_, your
own file, the project's, each *--policy* file, the other options, and the
agent's preset.

- Lists add up. In all layers deny beats ask, ask beats allow, and hiding beats
  reading and writing.
- For a single value the later layer wins.
- The managed files must be owned and writable by root only. A value in them can
  only be made stricter; one that has no such order is fixed.
- Until *riegel policy trust* records its hash, a project's file can only
  restrict: deny and ask rules, *files.hide*, *workspace.protect*, lower limits
  and stricter values.

# VALUES

_PATTERN_
	As in gitignore: \* stays within one name, \*\* crosses folders, and a
	pattern without a slash matches at any depth. But */x* is absolute, *./x*
	and *a/b* start at the workspace, and *~/x* at your home. There is no *!*.

_PATH_
	A plain path. A relative one starts at the workspace.

_DURATION_, _SIZE_
	Such as *90s*, *1h30m* and *30d*, or seconds; such as *200M* and *1.5G*, in
	powers of 1,024, or bytes.

Choices that have an order are listed from the loosest to the strictest.

# KEYS

## General

*version*: 1
	The version of this format.

*presets*: [_NAME_, ...]
	Named sets of rules. *npm*, *pypi*, *cargo*, *go* and *maven* allow reading
	the registry that your tool is set up for. *github-read* and *gitlab-read*
	allow reading those sites, *github-pr* pushing branches and opening pull
	requests for this repository, and *bedrock* its models. *claude*, *codex*
	and *copilot* are what the agent's name adds. *solo* asks before *git push*
	and *rm -r*; *team* also denies unlisted hosts without a question.

*tier*: native, container, gvisor, vm or kubernetes
	What encloses the cell. The default is *native*.

*image*: _REF_
	The OCI image that gives the cell its system folders.

*kubernetes.context*, *kubernetes.namespace*, *kubernetes.runtime_class*: _NAME_
	For that tier: the kubectl context, the namespace for a run's objects, and
	the RuntimeClass of the agent's Pod.

*kubernetes.riegel_image*: _REF_
	The image with riegel's own programs, of this version, which that tier needs.

## Files

*workspace.mode*: direct, live, staged or read-only
	With *live*, the default, changes reach the host at once and can be undone.
	With *staged* they wait for *riegel apply*. *direct* has native speed, but
	no undo, and protects only names that exist at launch.

*workspace.protect*: [_PATTERN_, ...]
	Readable, never writable.

*workspace.unprotect*: [_PATTERN_, ...]
	Lifts a built-in rule that refuses or holds a name.

*workspace.delete*: journal, ask or deny
	Deleting a file that is older than the run. The default, *journal*, allows
	it and keeps the file for undo.

*files.read*, *files.write*: [_PATH_, ...]
	Further paths that the cell can read, or change. There is no protection and
	no undo under *files.write*.

*files.hide*: [_PATTERN_, ...]
	Neither readable nor writable. Untracked *.env* files are hidden already.

*files.unhide*: [_PATTERN_, ...]
	Lifts that built-in hiding.

## Environment

*env.pass*: [_NAME_, ...]
	Variables that the cell inherits, beyond a few harmless ones. A name may
	hold wildcards.

*env.set*: {_NAME_: _VALUE_, ...}
	Variables that the cell is given.

*git.sign*: true or false
	Lets the cell have commits and tags signed with your key. Off by default.

## Network

*network.allow*, *network.ask*, *network.deny*: [_RULE_, ...]
	Requests that pass, need your consent, or are refused. See *NETWORK RULES*.

*network.otherwise*: ask or deny
	Requests that no rule fits. The default is *ask*.

*network.secrets*: allow, log, redact or deny
	A request that holds a known secret. The default is *redact*.

*network.hosts*: {_HOST_: _ADDRESS_, ...}
	Pins a name to an address, which may be private. This allows nothing.

*network.public_addresses*: true or false
	Gives names in the cell addresses that look public, for clients that reject
	loopback. They still lead only to the gateway.

*network.ca*: [_PATH_, ...]
	Further certificate authorities that the gateway trusts.

*network.proxy.url*: _URL_
	An *http://* proxy for the gateway, or "" for none. The default comes from
	your environment.

*network.proxy.bypass*: [_HOST_, ...]
	Hosts that are reached without it.

*network.forward*: [_PORT_, ...]
	Ports on the host's loopback that the cell can reach.

*network.publish*: [_PORT_, "_HOSTPORT_:_PORT_" or "auto", ...]
	Ports of the cell that the host's loopback can reach.

*network.sockets*: [_PATH_, ...]
	Unix sockets of the host that the cell can reach. The cell can then do all
	that the server behind one can.

*credentials*: {_VARIABLE_: _CREDENTIAL_, ...}
	Secrets that stay outside the cell. See *CREDENTIALS*.

*model.web_search*, *model.web_fetch*, *model.remote_mcp*: allow or deny
	Tools that the model's provider runs, and that go round every host rule.
	The default is *deny*.

## Steering

These decide what is tried. They are no boundary.

*commands.deny*, *commands.ask*, *commands.allow*: [_WORDS_, ...]
	A program by its base name, its subcommand, and options that must appear.
	*git push* matches *git -C x push origin*, and *rm -r* matches *rm -fr*. An
	allow rule matches only as a prefix.

*tools.deny*, *tools.ask*, *tools.allow*: ["_SERVER_/_TOOL_", ...]
	MCP tools, with wildcards.

*commands.otherwise*, *tools.otherwise*: allow, ask or deny
	What no rule fits. The default is *allow*.

*ask.unattended*: false or true
	Never asks you: a question is a denial.

*ask.timeout*: _DURATION_
	How long a question waits before it is a denial. The default is *5m*.

*ask.approver*: [_PROGRAM_, _ARG_, ...]
	A program on the host that answers first. It reads the question as JSON,
	and prints *allow*, *deny* or *ask*. *riegel-approver* asks a model.

*ask.guidance*: _TEXT_
	Prose for the approver.

## Limits and records

Only *limits.processes* has a default, 4096.

*limits.time*: _DURATION_
	The length of a run.

*limits.memory*: _SIZE_++
*limits.cpus*, *limits.processes*: _NUMBER_
	The cell's memory, processors, and processes with their threads.
	*riegel doctor* says by what means each is held on this machine.

*limits.model_requests*: _NUMBER_++
*limits.upload*: _SIZE_
	Requests to the model, and bytes sent to any host.

*record.keep*: _DURATION_++
*record.max_size*: _SIZE_
	How long records are kept, and how much room they take: *30d* and *5G* by
	default. A run can be undone for as long as its record lasts.

*record.sink*: none or syslog
	Where events are also sent.

*verify.accept*: {_PROBE_: _REASON_, ...}
	Probes of *riegel verify* that may stay open.

## Managed files only

*lock*: [_KEY_, ...]
	Keys or whole sections that no later layer, preset, answer or grant can
	widen.

*tiers*: [_TIER_, ...]
	The permitted tiers.

# NETWORK RULES

A rule is a host, a URL or an object. A host alone allows any method on ports
443 and 80; as an ask or deny rule it covers every port. "\*.a.example" covers
every depth below that name, and "\*" any public host. A URL stands for its
host, its port and all below its path. An object has these members:

*host*: _HOST_[:_PORT_]
	Required.

*methods*: "read" or [_METHOD_, ...]
	*read* is GET, HEAD and OPTIONS without a body or upgrade, git fetch, and
	GraphQL queries.

*paths*: [_PATTERN_, ...]
	Matched against the normalised path, without the query.

*git*: {*repos*: [...], *push*: [_REF_, ...], *delete*: true}
	Fetching those repositories, pushing to those refs, and deleting them.

*graphql*: {*mutations*: [_NAME_, ...]}
	Queries, and those mutations.

*protocol*: http, tls or tcp
	With *tls* and *tcp* the bytes pass unread.

*private*: true
	The name may lead to a private or loopback address. Link-local and cloud
	metadata addresses are always refused.

# CREDENTIALS

In the cell the variable holds a placeholder. The gateway puts the real value in
its place, only in one header and only toward the credential's hosts, and
refuses any other key there.

*from*: {*env*: _NAME_}, {*file*: _PATH_} or {*command*: [_PROGRAM_, _ARG_, ...]}
	Where the value is read, on the host.

*type*: "aws"
	In place of *from*: the usual AWS variables or profile. The gateway signs
	each request again.

*hosts*: [_HOST_, ...]
	Required. This allows nothing: each host needs a rule too.

*paths*: [_PATTERN_, ...]
	Narrows it to these paths.

*header*: _NAME_
	The default is *Authorization*.

```
{
  "network": {
    "allow": [{
      "host": "git.example.org",
      "git": { "repos": ["acme/app"], "push": ["refs/heads/agent/**"] },
    }],
  },
  "credentials": {
    "GIT_TOKEN": {
      "from": { "env": "GIT_TOKEN" },
      "hosts": ["git.example.org"],
    },
  },
}
```

# SEE ALSO

*riegel*(1)

_policy.md_ in the full manual has the finer rules of matching and merging.
