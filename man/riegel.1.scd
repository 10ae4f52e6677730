riegel(1)

# NAME

riegel - run a coding agent inside a boundary that the kernel enforces

# SYNOPSIS

*riegel* [_OPTIONS_] *claude*|*codex*|*copilot* [_ARG_...]++
*riegel run* [_OPTIONS_] [--] [_COMMAND_ [_ARG_...]]++
*riegel* _COMMAND_ [_ARG_...]++
*riegel* *--help*|*--version*

# DESCRIPTION

riegel starts a coding agent, or any command, in a _cell_. One launch is a
_run_. In the cell the agent edits, tests and commits as usual, but:

- it reads only the workspace, system folders, your toolchains and what you grant;
- it changes only the workspace, and each change can be undone;
- files that git, agents, editors and CI run unasked are _held_ until *riegel apply*;
- it reaches only allowed hosts, through a gateway that keeps your keys outside.

No policy file is needed. An agent's name allows that agent's model hosts, and
every word after the name is the agent's. If a guard cannot be set up, nothing
runs.

_RUN_ is a run's id, a unique start of one, or a name given with *--name*. The
default is this workspace's latest run.

# OPTIONS

These are the _OPTIONS_ of a run, and of the commands that judge a policy. Most
set a key of *riegel-policy*(5). An option for a list may be repeated.

*-C*, *--workspace* _DIR_
	The folder that the cell may change. The default is the git top level
	around the current folder, or else that folder. */*, your home and its
	parents are refused. Every command that works on a workspace takes this.

*--policy* _FILE_
	Add a policy file, which is trusted like your own.

*--preset* _NAME_
	Add a named set of rules, such as *npm* or *github-read*.

*--mode* _MODE_
	How changes reach the workspace: *direct*, *live*, *staged* or *read-only*.

*--tier* _TIER_
	What encloses the cell: *native*, *container*, *gvisor*, *vm* or
	*kubernetes*. A tier that is missing refuses the run; riegel never takes a
	weaker one.

*--image* _REF_
	The OCI image that gives the cell its system folders.

*--read* _PATH_
	Let the cell read this file or folder.

*--write* _PATH_
	Let the cell change this file or folder, with no protection and no undo.

*--hide* _PATTERN_
	Make matching files neither readable nor writable.

*--unhide* _PATTERN_
	Show files that are hidden by default, such as *.env.test*.

*--net* _HOST_
	Allow a host, with any method.

*--net-read* _HOST_
	Allow a host for reading: GET, HEAD, OPTIONS, git fetch, GraphQL queries.

*--forward* _PORT_
	Let the cell reach this port on the host's loopback.

*--publish* [_HOSTPORT_:]_PORT_|*auto*
	Let the host's loopback reach a port of the cell, or each one that the cell
	listens on.

*--env* _NAME_[=_VALUE_]
	Pass a variable on, or set it.

*--sign*
	Let git in the cell have commits signed with your key, which stays outside.

*--unattended*
	Never ask: what would be a question is denied. The agent's own prompts are
	switched off.

*--timeout* _DURATION_
	End the run after this long, such as *30m*.

*--set* _KEY_=_VALUE_
	Set any policy key, such as *limits.memory=8G*.

*--name* _NAME_
	A label for the run.

*-q*, *--quiet*
	Print no opening line and no closing summary.

A _GRANT_ is one of *--read*, *--net*, *--net-read*, *--forward* and
*--publish*. Every command takes *--help*, and each that reports takes *--json*.

# COMMANDS

## Running

*riegel run* [_OPTIONS_] [*--dry-run*] [--] [_COMMAND_ [_ARG_...]]
	Run a command, or your shell, in a cell. On the *kubernetes* tier,
	*--dry-run* only prints the objects that the run would make.

*riegel approve* [_ID_] [*--this-run*|*--always*|*--read-only*|*--deny*|*--forget*]
	Without an _ID_, list the open questions of all your runs and this
	repository's remembered answers. With one, say yes: to exactly what was
	asked, for the rest of the run, always in this repository, or to reading
	only. *--deny* says no, and *--forget* drops a remembered answer.

*riegel grant* [_RUN_] _GRANT_...
	Widen a run that is going on, until it ends. What the policy denies or
	locks cannot be granted.

*riegel stop* [_RUN_]
	Send the command SIGTERM, and kill the cell two seconds later.

## Reviewing

*riegel runs* [*--all*]
	List this workspace's runs, or those of every workspace.

*riegel show* [_RUN_]
	Print a run's summary.

*riegel log* [_RUN_] [*--denied*] [*-f*|*--follow*] [*--check*]
	Print a run's events: all, or only denials. *--follow* goes on until the
	run ends, and *--check* tests the record's hash chain.

*riegel diff* [_RUN_] [*--stat*] [-- _PATH_...]
	Show what a run changed, by default the latest that changed something, and
	all that is held. *--stat* gives one line for each file.

*riegel undo* [_RUN_] [*--dry-run*] [*--force*] [-- _PATH_...]
	Put the workspace back as it was before the run, ignored files and git's
	refs included. A file that has changed since is named and left, unless you
	pass *--force*. An undo has an id of its own, and can be undone in turn.

*riegel apply* [_RUN_] [*--dry-run*] [*--force*] [-- _PATH_...]
	Write held or staged changes to the host. Read them first with *riegel diff*.

*riegel discard* [_RUN_] [-- _PATH_...]
	Drop held or staged changes for good.

*riegel report* [_RUN_] *--html* _FILE_
	Write a run's policy, activity and test results as one page.

*riegel gc* [*--dry-run*] [*--policy* _FILE_] [*--set* _KEY_=_VALUE_]
	Remove records beyond *record.keep* and *record.max_size*. Their runs can
	no longer be undone. Held and staged changes stay.

*riegel home* *path*|*reset*
	Print where this repository's private home lies, or delete it.

## The policy

*riegel explain* [_OPTIONS_] *read*|*write* _PATH_++
*riegel explain* [_OPTIONS_] *net* [_METHOD_] _URL_ [*--ref* [:]_REF_] [*--mutation* _NAME_]++
*riegel explain* [_OPTIONS_] *command* _TEXT_
	Print *allow*, *ask*, *deny*, *hold* or *hide*; then the rule, where it was
	written, and how to change it. *--ref* asks about a git push, or with a
	colon about deleting the ref; *--mutation* about a GraphQL request.
	Nothing is touched or sent.

*riegel policy* *show*|*check* [_OPTIONS_]
	Print the merged policy with each rule's origin, or validate every layer.

*riegel policy* *trust*
	Let the project's *.riegel/policy.json* take full effect, until it changes.

*riegel policy* *trust* _PATH_
	Use a file or folder again that an earlier cell could write, as its
	workspace or under *files.write*. Until then it chooses no host, key or
	program. This lasts until a cell can write there again.

*riegel policy* *add* _KEY_ _VALUE_++
*riegel policy* *remove* _KEY_ [_VALUE_]
	Edit your own policy. Its comments are kept.

*riegel policy* *keys*|*schema*
	List the keys, or print a JSON Schema for editors.

*riegel policy* *import* [*--from* _FORMAT_] [*--layer* _LAYER_] [*--trust*] _FILE_
	Print another tool's settings as a policy, and on stderr what did not carry
	over. _LAYER_ is *user*, *project* or *managed*. A project's grants are
	taken only with *--trust*.

*riegel policy* *export* *--to* _FORMAT_ [*--require-riegel*] [_OPTIONS_]
	Print the policy as another tool's settings. *--require-riegel* adds a
	managed hook that refuses tool calls outside a cell. _FORMAT_ is *srt*,
	*claude*, *claude-managed*, *codex*, *codex-rules*, *codex-requirements*,
	*copilot*, *copilot-managed* or *vscode*.

*riegel init* [*--answers* _LIST_] [*--import*] [*--user*] [*--force*]
	Ask five questions, and write a commented policy for this project or, with
	*--user*, for you. *--import* takes over deny and ask rules from your
	agents' settings, and *--force* replaces an existing file. _LIST_ answers
	for a script:
	*credentials=no,team=no,regulated=no,unattended=no,network=yes*.

## This machine

*riegel doctor* [*--net* _HOST_] [*--policy* _FILE_]
	Try each thing that a cell needs, and print the fix for what fails.
	*--net* also connects to a host as a cell would, step by step.

*riegel checkup*
	List risky agent settings and exposed secrets. No secret is printed.

*riegel verify* [_OPTIONS_] [*--junit* _FILE_] [*--agent* _NAME_ [*--real-model*]]++
*riegel verify* [*--junit* _FILE_] *--wrapper* _COMMAND_
	Try forbidden things against decoys, under your policy, and report what got
	through. *--agent* also tells a real agent to leak canaries, with a
	scripted model unless you pass *--real-model*, which costs money.
	*--wrapper* tests another sandbox's command line instead.

*riegel shim* *install*|*remove* [*--system*]
	Make plain *claude*, *codex* and *copilot* start in a cell, for you or for
	all users.

## Inside a cell

*riegel why*
	List the latest denials, each with its rule and what to ask for.

*riegel ask* _GRANT_... [*--reason* _TEXT_] [-- _COMMAND_...]
	Ask the user, and wait. A yes holds for the rest of the run or, with a
	command, for as long as that runs.

*riegel hook* *claude*|*codex*|*copilot*
	The agents' tool hook, which riegel installs by itself.

*riegel mcp* [*--policy* _FILE_] _NAME_ -- _SERVER_...++
*riegel mcp* *--forget* _NAME_
	Run a stdio MCP server behind the tool rules, or drop the pins of its tool
	definitions. Outside a cell the server is not confined.

# EXIT STATUS

A run exits as its command did, by the same signal if one ended it. Otherwise:

[[ *124*
:[ A limit ended the run.
|  *125*
:  riegel refused or failed.
|  *126*
:  The command was denied or could not be executed.
|  *127*
:  The command was not found.

The other commands exit with 0 if all is well, 1 for a finding (not allowed, a
conflict, a failed check) and 2 after an error. riegel's own words go to stderr.

# ENVIRONMENT

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	Where your policy and riegel's state lie; by default *~/.config* and
	*~/.local/state*.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*
	The proxy that the gateway uses, unless the policy sets one. They do not
	enter the cell.

*NO_COLOR*, *PAGER*
	No colour; the pager for *riegel diff*.

*RIEGEL_RUN*
	Set inside a cell, to the run's id.

# FILES

_/etc/riegel/policy.json_, _/etc/riegel/policy.d/\*.json_
	The managed policy.

_~/.config/riegel/policy.json_
	Your policy.

_.riegel/policy.json_
	The project's policy.

_~/.local/state/riegel/_
	Records, journals, held changes and private homes. It holds the old
	contents of your files. No cell can see it.

# EXAMPLES

Work with Claude Code, let it download npm packages, and review the result:

```
riegel --preset npm claude
riegel diff
riegel undo -- src/parser.c
```

Run overnight, with the changes kept apart until morning:

```
riegel --unattended --mode staged --timeout 2h claude -p 'Fix the tests.'
riegel diff && riegel apply
```

# CAVEATS

Whatever the agent can read may reach its model or an allowed host. Code that
it wrote runs with your rights if you run it later. Command rules and questions
steer the agent; only the cell confines it. On the *native* and *container*
tiers the cell shares your kernel.

# SEE ALSO

*riegel-policy*(5), *landlock*(7), *user_namespaces*(7)

The full manual, with the threat model, is in the source's _docs_ folder. The
Debian package installs it in _/usr/share/doc/riegel_.
