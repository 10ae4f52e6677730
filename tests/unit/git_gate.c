/* Which changes to git's own files may reach the host. */
#include "unit.h"

#include "base/text.h"
#include "git/gate.h"

struct example {
    const char *path, *after;
    const char *objection; /* a part of it, or NULL */
};

static void check(enum git_file file, const char *before, const struct example *examples)
{
    for (; examples->path; examples++) {
        cleanup_free char *objection = git_gate_objection(&(struct git_change){
            .file = file,
            .path = examples->path,
            .before = cursor_of(before, strlen(before)),
            .after = cursor_of(examples->after, strlen(examples->after)),
            .workspace = "/w",
            .git_common_dir = "/w/.git",
        });
        if (examples->objection ? !objection || !strstr(objection, examples->objection)
                                : !!objection)
            fail_msg("%s: %s", examples->after, objection ? objection : "passes");
    }
}

#define CONFIG "/w/.git/config"

TEST(only_listed_keys_with_harmless_values_pass)
{
    check(GIT_FILE_CONFIG, "",
          (const struct example[]){
              { CONFIG, "[user]\nname = A B ; c\n[branch \"x.y\"]\nremote = origin", NULL },
              { CONFIG, "[remote \"o\"]\nurl = git@a.test:b\npushurl = https://a.test/b", NULL },
              { CONFIG, "[remote \"o\"]\nurl = ./bare.git", NULL },
              { CONFIG, "[Core] FSMonitor = x", "core.fsmonitor" },
              { CONFIG, "[user]name = a\\\n\n[core]pager", "core.pager" },
              { CONFIG, "[user]\r\nname = a # \\\r\n[core]\r\neditor = x", "core.editor" },
              { CONFIG, "[filter.x]\nclean = x", "filter.x.clean" },
              { CONFIG, "[includeIf \"gitdir:/\"]\npath = x", "includeif" },
              { CONFIG, "[remote \"o\"]\nurl = ext::sh", "url" },
              { CONFIG, "[remote \"o\"]\nurl = evil://x", "url" },
              { CONFIG, "[remote \"o\"]\nurl = ssh://-oProxyCommand=x", "url" },
              { CONFIG, "[remote \"o\"]\nurl = ../elsewhere", "url" },
              { CONFIG, "[remote \"o\"]\nurl = file:///elsewhere", "url" },
              { CONFIG, "[branch \"b\"]\nremote = ext::sh", "remote" },
              { CONFIG, "[submodule \"s\"]\nupdate = !sh", "update" },
              { CONFIG, "[core]\nworktree = ../..", "core.worktree" },
              { "/w/.git/modules/s/config", "[core]\nworktree = ../../../s", NULL },
              { "/w/a/.git/config", "[core]\nworktree = ../../b", "core.worktree" },
              { CONFIG, "[core]\nworktree = ../link", "core.worktree" },
              { CONFIG, "[user\nname = a", "not valid" },
              { 0 } });
}

TEST(other_keys_must_stay_as_they_are)
{
    check(GIT_FILE_CONFIG, "[core]\npager = a\npager = b\n",
          (const struct example[]){
              { CONFIG, "[user]\nname = n\n[CORE]\n\tpager=\"a\"\npager = b # c\n", NULL },
              { CONFIG, "[core]\npager = b\npager = a\n", "sets core.pager" },
              { CONFIG, "[core]\npager = a\n", "removes core.pager" },
              { 0 } });
}

TEST(pointers_stay_within_git_folders_above_them)
{
    check(GIT_FILE_POINTER, "",
          (const struct example[]){ { "/w/t/.git", "gitdir: /w/.git/worktrees/t\n", NULL },
                                    { "/w/n/s/.git", "gitdir: ../.git/modules/s\n", NULL },
                                    { "/w/t/.git", "gitdir: ../n/.git\n", "points" },
                                    { "/w/t/.git", "gitdir: ../link/../.git\n", "points" },
                                    { "/w/t/.git", "gitdir: ../.git/objects/x\n", "points" },
                                    { "/w/t/.git", "gitdir: ../.github\n", "points" },
                                    { "/w/t/.git", "gitdir: ../../.git\n", "points" },
                                    { 0 } });
    check(GIT_FILE_COMMONDIR, "",
          (const struct example[]){ { "/w/.git/worktrees/t/commondir", "../..\n", NULL },
                                    { "/w/a/.git/commondir", "../..\n", "points" },
                                    { 0 } });
}

TEST(a_rebase_may_not_run_commands)
{
    check(GIT_FILE_TODO, "",
          (const struct example[]){ { "/w/todo", "pick 1 exec\n\n# exec x\nbreak\r\n", NULL },
                                    { "/w/todo", "pick 1\n \tx evil", "command" },
                                    { "/w/todo", "\rexec evil\n", "command" },
                                    { 0 } });
    check(
        GIT_FILE_STRATEGY, "",
        (const struct example[]){ { "/w/s", "ort\n", NULL }, { "/w/s", "x/y", "program" }, { 0 } });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_listed_keys_with_harmless_values_pass),
        cmocka_unit_test(other_keys_must_stay_as_they_are),
        cmocka_unit_test(pointers_stay_within_git_folders_above_them),
        cmocka_unit_test(a_rebase_may_not_run_commands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
