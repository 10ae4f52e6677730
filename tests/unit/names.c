/* The classifier of workspace names, and the dotenv mask. */
#include "unit.h"

#include "base/text.h"
#include "policy/parse.h"
#include "workspace/dotenv.h"
#include "workspace/names.h"

#define APP "/home/user/app"

struct example {
    const char *path;
    enum name_kind kind;
    enum name_class class;
};

static struct policy *parse(const char *text)
{
    struct error err;
    struct policy *policy = policy_parse(text, &err);
    assert_non_null(policy);
    return policy;
}

static void check(const struct names *names, const struct example *examples)
{
    for (; examples->path; examples++) {
        struct name_verdict verdict = names_classify(names, examples->path, examples->kind);
        if (verdict.class != examples->class)
            fail_msg("%s is %s", examples->path, names_class_name(verdict.class));
        assert_true((verdict.rule != NULL) == (verdict.class != NAME_ORDINARY));
    }
}

TEST(built_in_names_hold_at_any_depth_and_in_any_case)
{
    cleanup_policy struct policy *policy = parse("{}");
    cleanup_names struct names *names = names_new(policy, "/home/user/main/.git");
    check(names, (const struct example[]){
                     { "src/hooks/use.ts", NAME_FILE, NAME_ORDINARY },
                     { "src/config", NAME_FILE, NAME_ORDINARY },
                     { "Makefile", NAME_FILE, NAME_ORDINARY },
                     { "CLAUDE.md", NAME_FILE, NAME_ORDINARY },
                     { ".github/CODEOWNERS", NAME_FILE, NAME_ORDINARY },
                     { ".github", NAME_SYMLINK, NAME_HELD },
                     { "a/b/.GitHub/Workflows/ci.yml", NAME_FILE, NAME_HELD },
                     { ".v\u017fcode/tasks.json", NAME_FILE, NAME_HELD },
                     { ".github/work\ufb02ows/ci.yml", NAME_FILE, NAME_HELD },
                     { "team.code-workspace", NAME_FILE, NAME_HELD },
                     { ".github/extensions/x/extension.mjs", NAME_FILE, NAME_HELD },
                     { ".claude-plugin/marketplace.json", NAME_FILE, NAME_HELD },
                     { "plugins/p/hooks/hooks.json", NAME_FILE, NAME_HELD },
                     { "src/hooks/use.ts", NAME_FILE, NAME_ORDINARY },
                     { "mise.local.toml", NAME_FILE, NAME_HELD },
                     { ".mise.ci.local.toml", NAME_FILE, NAME_HELD },
                     { "node_modules/p/.claude/settings.json", NAME_FILE, NAME_ORDINARY },
                     { ".claude/node_modules/p/index.js", NAME_FILE, NAME_HELD },
                     { ".claude/worktrees/w/main.c", NAME_FILE, NAME_ORDINARY },
                     { ".claude/worktrees/w/.mcp.json", NAME_FILE, NAME_HELD },
                     { ".claude/worktrees", NAME_SYMLINK, NAME_HELD },
                     { ".riegel", NAME_FOLDER, NAME_REFUSED },
                     { ".claude/.riegel/policy.json", NAME_FILE, NAME_REFUSED },
                     { "a/.riegel-0123456789abcdef", NAME_FILE, NAME_REFUSED },
                     { ".git/hooks", NAME_FOLDER, NAME_ORDINARY },
                     { ".git/hooks", NAME_SYMLINK, NAME_REFUSED },
                     { ".git/hooks/pre-push.sample", NAME_FILE, NAME_ORDINARY },
                     { ".git/hooks/x.sample/y", NAME_FILE, NAME_REFUSED },
                     { "node_modules/p/.GIT/hooks/pre-push", NAME_FILE, NAME_REFUSED },
                     { ".git/modules/a/modules/b/hooks/x", NAME_FILE, NAME_REFUSED },
                     { ".git/worktrees/w/config.worktree", NAME_FILE, NAME_GATED },
                     { ".git/config.lock", NAME_FILE, NAME_ORDINARY },
                     { ".git/refs/heads/config", NAME_FILE, NAME_ORDINARY },
                     { ".git/refs/heads/hooks/fix", NAME_FILE, NAME_ORDINARY },
                     { ".git/refs/heads/Jenkinsfile", NAME_FILE, NAME_ORDINARY },
                     { ".git/logs/HEAD", NAME_SYMLINK, NAME_REFUSED },
                     { "sub/.git", NAME_FILE, NAME_GATED },
                     { "/home/user/main/.git/hooks/x", NAME_FILE, NAME_REFUSED },
                     { "/home/user/main/.git/config", NAME_FILE, NAME_GATED },
                     { "", NAME_FOLDER, NAME_ORDINARY },
                     { 0 } });
    assert_true(names_classify(names, ".claude/settings.local.json", NAME_FILE).quiet);
    assert_false(names_classify(names, ".claude/settings.json", NAME_FILE).quiet);
}

TEST(the_policy_adds_rules_and_lifts_only_built_in_ones)
{
    cleanup_policy struct policy *policy =
        parse("{\"workspace\": {\"protect\": [\"pkg/*/deploy.yml\", \".vscode/tasks.json\"],"
              "\"unprotect\": [\".vscode/**\"]}, \"files\": {\"hide\": [\"*.pem\"]}}");
    cleanup_names struct names *names = names_new(policy, NULL);
    check(names, (const struct example[]){ { "pkg/a/Deploy.yml", NAME_FILE, NAME_REFUSED },
                                           { "pkg/a", NAME_FOLDER, NAME_ORDINARY },
                                           { "pkg/a", NAME_SYMLINK, NAME_REFUSED },
                                           { ".vscode/settings.json", NAME_FILE, NAME_ORDINARY },
                                           { ".vscode/tasks.json", NAME_FILE, NAME_REFUSED },
                                           { "a/key.pem", NAME_FILE, NAME_HIDDEN },
                                           { 0 } });
}

static bool in_list(void *paths, const char *path)
{
    return strv_contains(paths, path);
}

TEST(a_git_folder_is_known_by_what_it_holds)
{
    cleanup_policy struct policy *policy = parse("{}");
    cleanup_names struct names *names = names_new(policy, NULL);
    cleanup_strv struct strv there = { 0 };
    strv_split(&there, APP "/b/HEAD " APP "/b/objects", ' ');
    names_set_probe(names, in_list, &there);
    assert_int_equal(names_classify(names, "b/config", NAME_FILE).class, NAME_ORDINARY);
    assert_int_equal(names_classify(names, "b/commondir", NAME_FILE).class, NAME_GATED);
    strv_add(&there, APP "/b/refs");
    assert_int_equal(names_classify(names, "b/config", NAME_FILE).class, NAME_GATED);
    assert_int_equal(names_classify(names, "b/hooks/update", NAME_FILE).class, NAME_REFUSED);
}

TEST(added_rules_survive_packing)
{
    cleanup_policy struct policy *policy = parse("{}");
    cleanup_names struct names *first = names_new(policy, NULL);
    cleanup_names struct names *names = names_new(policy, NULL);
    cleanup_buf struct buf packed = BUF_INIT(4096);
    names_add(first, APP "/tools/hooks", NAME_HELD, "held core.hooksPath");
    names_add_source(first, APP "/sub/.git/config");
    names_pack(first, &packed);
    struct cursor in = buf_cursor(&packed);
    assert_true(names_unpack(names, &in));
    check(names, (const struct example[]){ { "Tools/hooks/pre-push", NAME_FILE, NAME_HELD },
                                           { "tools/hooks2", NAME_FILE, NAME_ORDINARY },
                                           { "tools", NAME_SYMLINK, NAME_HELD },
                                           { 0 } });
    assert_true(names_pinned_below(names, APP "/sub"));
    assert_false(names_pinned_below(names, APP "/other"));
}

TEST(a_mask_keeps_keys_and_only_harmless_values)
{
    static const char text[] =
        "\xef\xbb\xbf# SECRET\r\nexport PORT = 8080 # web\r\nDEBUG='true'\n"
        "DB_PORT=1234567\nPIN=1\nPASSWORD=dev\nNODE_ENV=test\nAPP_ENV=SECRET\n"
        "KEY=\"SECRET\\\"\nSECRET=1\nSECRET\"\nCERT=-----BEGIN\nSECRETabc/+=\n"
        "SECRETabc=\nSECRET==\nSECRET\nEMPTY=\nOPEN='SECRET\nSECRET=1";
    cleanup_buf struct buf out = BUF_INIT(4096);
    dotenv_mask(cursor_of(text, sizeof text - 1), &out);
    assert_string_equal(strchr(buf_text(&out), '\n'),
                        "\nPORT=8080\nDEBUG=true\nDB_PORT=\nPIN=\nPASSWORD=\nNODE_ENV=test\n"
                        "APP_ENV=\nKEY=\nCERT=\nEMPTY=\nOPEN=\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_in_names_hold_at_any_depth_and_in_any_case),
        cmocka_unit_test(the_policy_adds_rules_and_lifts_only_built_in_ones),
        cmocka_unit_test(a_git_folder_is_known_by_what_it_holds),
        cmocka_unit_test(added_rules_survive_packing),
        cmocka_unit_test(a_mask_keeps_keys_and_only_harmless_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
