/* What riegel knows about how common programs read their command lines. */
#include "steer/programs.h"

#include "base/path.h"
#include "base/text.h"

enum {
    GNU = SYNTAX_NO_SUBCOMMANDS | SYNTAX_ABBREVIATES | SYNTAX_VALUES_LISTED,
    GIT = SYNTAX_ABBREVIATES | SYNTAX_VALUES_LISTED,
};

static const struct syntax syntaxes[] = {
    { "rm", .flags = GNU, .switches = "-r,-R,--recursive -f,--force -d,--dir -v,--verbose" },
    { "chmod chown chgrp", .flags = GNU, .switches = "-R,--recursive -v,--verbose" },
    { "cp", .flags = GNU, .valued = "-t,--target-directory -S,--suffix",
      .switches = "-r,-R,--recursive -f,--force -a,--archive -l,--link -s,--symbolic-link" },
    { "mv ln", .flags = GNU, .valued = "-t,--target-directory -S,--suffix",
      .switches = "-f,--force -s,--symbolic" },
    { "sed", .flags = GNU, .valued = "-e,--expression -f,--file -l,--line-length",
      .switches = "-i,--in-place -n,--quiet,--silent" },
    { "awk", .flags = GNU, .valued = "-F" },
    { "sort", .flags = GNU,
      .valued = "-o,--output -k,--key -t,--field-separator -S,--buffer-size -T" },
    { "cat dd kill killall mkdir pkill rmdir shred tee touch truncate unlink", .flags = GNU },
    { "rsync scp ssh tar", .flags = SYNTAX_NO_SUBCOMMANDS },
    { "curl", .flags = SYNTAX_NO_SUBCOMMANDS,
      .valued = "-X,--request -d,--data -F,--form -T,--upload-file -o,--output -H,--header "
                "-u,--user -A,--user-agent -b,--cookie -e,--referer -m,--max-time -x,--proxy "
                "-w,--write-out -K,--config",
      .switches = "-k,--insecure -L,--location -O,--remote-name -s,--silent -f,--fail" },
    { "wget", .flags = SYNTAX_NO_SUBCOMMANDS | SYNTAX_ABBREVIATES,
      .valued = "-O,--output-document -o,--output-file -P,--directory-prefix",
      .switches = "-r,--recursive -q,--quiet" },
    { "find", .flags = SYNTAX_NO_SUBCOMMANDS | SYNTAX_NO_CLUSTERS | SYNTAX_VALUES_LISTED,
      .valued = "-name -iname -path -ipath -regex -type -mindepth -maxdepth -printf" },
    { "gradle java mvn tofu", .flags = SYNTAX_NO_CLUSTERS },
    { "terraform", .flags = SYNTAX_NO_CLUSTERS, .nested = "state workspace" },
    { "go", .flags = SYNTAX_NO_CLUSTERS, .valued = "-C -o -run -tags", .nested = "mod work tool" },

    { "git", .flags = SYNTAX_OWN_GLOBALS | SYNTAX_VALUES_LISTED,
      .valued = "-C -c --git-dir --work-tree --namespace --super-prefix --config-env "
                "--attr-source --shallow-file",
      .aliases = "add,stage",
      .nested = "bisect bundle lfs maintenance notes reflog remote sparse-checkout stash "
                "submodule worktree",
      .own = "add am apply archive bisect blame branch bundle cat-file check-ignore checkout "
             "cherry cherry-pick clean clone commit config count-objects describe diff diff-tree "
             "fetch for-each-ref format-patch fsck gc grep hash-object help init log ls-files "
             "ls-remote ls-tree maintenance merge merge-base mv name-rev notes prune pull push "
             "range-diff rebase reflog remote repack reset restore rev-list rev-parse revert rm "
             "shortlog show show-ref sparse-checkout stage stash status switch symbolic-ref tag "
             "update-index update-ref version worktree write-tree" },
    { "git", "push", GIT, .valued = "-o,--push-option --repo --receive-pack,--exec",
      .switches = "-f,--force -d,--delete -n,--dry-run -u,--set-upstream --all,--branches" },
    { "git", "commit", GIT,
      .valued = "-m,--message -F,--file -C,--reuse-message -c,--reedit-message -t,--template "
                "--author --date --fixup --squash --trailer",
      .switches = "-n,--no-verify -a,--all -s,--signoff --allow-empty" },
    { "git", "clean", GIT, .valued = "-e,--exclude", .switches = "-f,--force -n,--dry-run" },
    { "git", "branch", GIT, .valued = "-u,--set-upstream-to --format --sort",
      .switches = "-d,--delete -f,--force -m,--move -c,--copy -r,--remotes -a,--all",
      .compound = "-D,-d,-f -M,-m,-f -C,-c,-f" },
    { "git", "checkout", GIT, .valued = "-b -B --orphan", .switches = "-f,--force" },
    { "git", "switch", GIT, .valued = "-c,--create -C,--force-create --orphan",
      .switches = "-f,--force,--discard-changes" },
    { "git", "restore", GIT, .valued = "-s,--source", .switches = "-S,--staged -W,--worktree" },
    { "git", "rebase", GIT, .valued = "-x,--exec --onto -s,--strategy -X,--strategy-option",
      .switches = "-i,--interactive" },
    { "git", "tag", GIT, .valued = "-m,--message -F,--file -u,--local-user",
      .switches = "-d,--delete -f,--force" },
    { "git", "stash merge notes", GIT, .valued = "-m,--message" },
    { "git", "add rm mv fetch pull worktree submodule", GIT,
      .switches = "-f,--force -A,--all -n,--dry-run" },
    { "git", "reset config gc log diff show remote reflog", .flags = GIT },

    { "npm", .flags = SYNTAX_ABBREVIATES,
      .valued = "-C,--prefix -w,--workspace --registry --cache --userconfig --loglevel --tag "
                "--access --otp --scope --omit --include",
      .switches = "-g,--global -f,--force -D,--save-dev -S,--save -s,--silent -q,--quiet "
                  "-y,--yes -d --verbose --json --workspaces --dry-run --if-present "
                  "--ignore-scripts --offline --prefer-offline --no-audit --no-fund",
      .aliases = "install,i,in,ins,inst,insta,instal,isnt,isnta,isntal,isntall,add "
                 "uninstall,un,unlink,remove,rm,r ci,clean-install,ic,install-clean,isntall-clean "
                 "run,run-script,rum,urn test,t,tst exec,x update,up,upgrade,udpate "
                 "publish,pu,pub,publ,publi,publis unpublish,unp,unpu,unpub,unpubl,unpubli,"
                 "unpublis link,ln config,c owner,author init,create,innit adduser,add-user "
                 "dist-tag,dist-tags view,v,info,show",
      .nested = "access cache config dist-tag owner run team token" },
    { "pnpm", .valued = "-C,--dir -F,--filter --registry --reporter --loglevel",
      .switches = "-g,--global -r,--recursive -w,--workspace-root -D,--save-dev -s,--silent",
      .aliases = "install,i remove,rm,uninstall,un update,up,upgrade run,run-script test,t,tst",
      .nested = "config run store" },
    { "yarn", .valued = "--cwd --registry --cache-folder",
      .switches = "-s,--silent -D,--dev --verbose --offline", .nested = "config global npm run" },
    { "bun", .valued = "--cwd -F,--filter", .switches = "-g,--global -d,-D,--dev --silent",
      .aliases = "install,i add,a remove,rm", .nested = "pm run" },
    { "pip", .flags = SYNTAX_ABBREVIATES,
      .valued = "-r,--requirement -e,--editable -t,--target -i,--index-url -c,--constraint "
                "-f,--find-links --extra-index-url --python --proxy --log --cache-dir --timeout",
      .switches = "-U,--upgrade -q,--quiet -v,--verbose -y,--yes --user --isolated "
                  "--no-cache-dir --no-input --disable-pip-version-check",
      .nested = "cache config" },
    { "uv", .valued = "--directory --project -p,--python --cache-dir --config-file",
      .switches = "-q,--quiet -v,--verbose -n,--no-cache --offline",
      .nested = "cache pip python run self tool" },
    { "cargo", .valued = "-C -Z --config --color --manifest-path -p,--package --registry",
      .switches = "-q,--quiet -v,--verbose -f,--force -r,--release --locked --frozen --offline",
      .aliases = "build,b check,c doc,d run,r test,t remove,rm", .nested = "" },
    { "apt apt-get", .valued = "-o,--option -c,--config-file -t,--target-release",
      .switches = "-y,--yes,--assume-yes -q,--quiet --no-install-recommends", .nested = "" },
    { "gem bundle brew conda mamba micromamba poetry",
      .switches = "-q,--quiet -v,--verbose -y,--yes -f,--force" },
    { "docker podman", .valued = "-H,--host -c,--context --config -l,--log-level",
      .switches = "-D,--debug --tls --tlsverify",
      .nested = "builder buildx compose container context image network system volume" },
    { "kubectl",
      .valued = "-n,--namespace --context --cluster --kubeconfig -s,--server --user "
                "-f,--filename -o,--output -l,--selector",
      .switches = "-A,--all-namespaces --all" },
    { "gh", .valued = "-R,--repo -X,--method -t,--title -b,--body" },
};

static bool is_version_of(const char *name, const char *base)
{
    if (!starts_with(name, base))
        return false;
    const char *rest = name + strlen(base);
    return rest[strspn(rest, "0123456789.")] == '\0';
}

bool program_is(const char *name, const char *wanted)
{
    if (name[0] != wanted[0])
        return false;
    if (is_version_of(wanted, "pip"))
        return is_version_of(name, "pip");
    return is_version_of(wanted, "python") ? is_version_of(name, wanted) : streq(name, wanted);
}

const struct syntax *syntax_find(const char *program, const char *subcommand)
{
    static const struct syntax unknown = { 0 };
    program = is_version_of(program, "pip") ? "pip" : program;
    for (const struct syntax *row = syntaxes; row < syntaxes + ARRAY_SIZE(syntaxes); row++)
        if ((subcommand ? names_have(row->subcommands, subcommand) : !row->subcommands) &&
            names_have(row->programs, program))
            return row;
    return &unknown;
}

bool program_is_shell(const char *name)
{
    return names_have("sh bash dash ash ksh mksh zsh fish", name);
}

bool program_is_multicall(const char *name)
{
    return names_have("busybox toybox coreutils git", name);
}

/* An interpreter's script is the program. Options that bring code of their own end the search. */
static const char *find_script(const char *name, struct words *args)
{
    bool is_python = program_is(name, "python");
    bool is_loader =
        starts_with(name, "ld-linux") || starts_with(name, "ld-musl") || streq(name, "ld.so");
    if (!is_python && !is_loader && !program_is_shell(name) &&
        !names_have("busybox toybox coreutils node nodejs perl ruby", name))
        return NULL;
    for (const char *word; (word = words_text(*args, 0));) {
        *args = words_after(*args, 1);
        if (word[0] != '-')
            return word;
        if (is_python && word[1] == 'm' && word[2])
            return word + 2;
        if (names_have(is_python ? "-W -X" : "--library-path --preload --argv0 --require", word))
            *args = words_after(*args, 1);
        else if (word[1] == '-' ? names_have("--eval --print", word)
                                : !!strpbrk(word, program_is_shell(name) ? "c" : "cep"))
            return NULL;
    }
    return NULL;
}

bool program_unwrap(const char **name, const char **subcommand, struct words *args)
{
    static const struct {
        const char *files, *program;
    } entry_points[] = {
        { "npm-cli.js", "npm" },       { "npx-cli.js", "npx" },
        { "yarn.js yarnpkg", "yarn" }, { "pnpm.cjs pnpm.js pnpm.mjs", "pnpm" },
        { "nodejs", "node" },
    };
    if (starts_with(*name, "git-")) {
        *subcommand = *name + strlen("git-");
        *name = "git";
        return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(entry_points); i++) {
        if (names_have(entry_points[i].files, *name)) {
            *name = entry_points[i].program;
            return true;
        }
    }
    const char *script = find_script(*name, args);
    if (script)
        *name = path_base(script);
    return script != NULL;
}
