/* Command rules, on command lines and on shell text. */
#include "unit.h"

#include "base/jsonc.h"
#include "base/text.h"
#include "policy/parse.h"
#include "steer/evidence.h"
#include "steer/explain.h"
#include "steer/review.h"

struct example {
    const char *text, *outcome;
};

/* The outcome is a decision, or "open" for text that cannot be resolved. */
static void expect(const char *commands, const struct example *examples, size_t count)
{
    struct error err = { 0 };
    cleanup_free char *text = xasprintf("{\"commands\": {%s}}", commands);
    cleanup_policy struct policy *policy = policy_parse(text, &err);
    assert_string_equal(err.message, "");
    const struct places places = { .cwd = "/home/user/app" };
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        cleanup_json json_t *result = steer_explain(policy, &places, examples[i].text);
        const char *rule = json_string_value(json_object_get(result, "rule"));
        const char *decision = json_string_value(json_object_get(result, "decision"));
        const char *outcome =
            streq(rule, "unresolved") && streq(decision, "ask") ? "open" : decision;
        if (!streq(outcome, examples[i].outcome) && ++wrong)
            print_error("%s: %s (%s), not %s\n", examples[i].text, outcome, rule,
                        examples[i].outcome);
    }
    assert_int_equal(wrong, 0);
}

#define EXPECT(commands, ...) \
    do { \
        static const struct example examples[] = { __VA_ARGS__ }; \
        expect(commands, examples, ARRAY_SIZE(examples)); \
    } while (0)

/* clang-format off */
TEST(a_subcommand_is_found_behind_options_and_nowhere_else)
{
    EXPECT("\"deny\": [\"git push\", \"git stash drop\", \"npm publish\", \"npm install -g\", "
           "\"pip install\", \"cargo publish\", \"kubectl delete\", \"gh pr merge\", \"tool wipe\"]",
        { "/usr/bin/git -C x push origin", "deny" },
        { "git -c a=b --git-dir .git --no-pager push", "deny" },
        { "/usr/lib/git-core/git-push", "deny" },
        { "git stash push", "allow" },
        { "git -C push status", "allow" },
        { "git commit -m push", "allow" },
        { "git stash drop", "deny" },
        { "git stash push drop", "allow" },
        { "npm --registry x publish", "deny" },
        { "npm --unheard-of x publish", "deny" },
        { "npm pub", "deny" },
        { "npm --silent run publish", "allow" },
        { "node /usr/lib/node_modules/npm/bin/npm-cli.js publish", "deny" },
        { "npm i x --global", "deny" },
        { "npm -g add x", "deny" },
        { "npm install x", "allow" },
        { "pip3.11 -q install x", "deny" },
        { "python3 -I -m pip install x", "deny" },
        { "python3 -mpip install x", "deny" },
        { "python3 -m pip list", "allow" },
        { "python3 -c pip install", "allow" },
        { "cargo +nightly publish", "deny" },
        { "kubectl -n prod delete pod x", "deny" },
        { "kubectl get delete", "allow" },
        { "gh -R a/b pr merge 1", "deny" },
        { "gh pr list --search merge", "allow" },
        { "tool --config x wipe", "deny" },
        { "tool list wipe", "allow" });
}

TEST(an_option_is_found_in_every_spelling)
{
    EXPECT("\"deny\": [\"rm -r\", \"git push --force\", \"git branch -D\", \"git commit -n\", "
           "\"git clean -fd\", \"curl -X DELETE\", \"find -delete\", \"git push origin main\"]",
        { "rm -fr x", "deny" }, { "rm x -R", "deny" }, { "rm --recursive x", "deny" },
        { "rm --rec x", "deny" }, { "busybox rm -r x", "deny" },
        { "rm -f x", "allow" }, { "rm -- -r", "allow" }, { "rm --force r", "allow" },
        { "git push -uf", "deny" }, { "git push up +dev", "deny" },
        { "git push --force-with-lease", "allow" }, { "git push -o -f", "allow" },
        { "git push origin dev main", "deny" }, { "git push origin dev", "allow" },
        { "git branch --delete --force x", "deny" }, { "git branch -d x", "allow" },
        { "git commit -am x --no-verify", "deny" }, { "git commit -m -n", "allow" },
        { "git commit -mn", "allow" },
        { "git clean -d --force", "deny" }, { "git clean -f", "allow" },
        { "curl -sXDELETE x", "deny" }, { "curl --request DELETE x", "deny" },
        { "curl -X GET DELETE", "allow" },
        { "find x -name y -delete", "deny" }, { "find x -name -delete", "allow" },
        { "find x -depth -level", "allow" });
}

TEST(deny_beats_ask_beats_allow_and_allow_is_a_prefix)
{
    EXPECT("\"deny\": [\"git push -f\"], \"ask\": [\"git push\"], "
           "\"allow\": [\"git\", \"npm test\", \"timeout\"], \"otherwise\": \"deny\"",
        { "git push -f", "deny" }, { "git push", "ask" }, { "git status", "allow" },
        { "npm test -- x", "allow" }, { "npm --prefix x test", "deny" }, { "npm tests", "deny" },
        { "ls", "deny" }, { "cd x && echo y", "allow" }, { "bash -c 'npm test'", "allow" },
        { "bash -c make", "deny" }, { "timeout 5 make", "allow" },
        { "timeout 5 git push", "ask" }, { "f() { git log; }; f", "allow" });
}

TEST(read_only_commands_run_unasked)
{
    EXPECT("\"otherwise\": \"ask\"",
        { "ls -la | grep x | sort -u | head", "allow" }, { "git -C x log -p", "allow" },
        { "sed -n 1,20p x", "allow" }, { "find . -name x", "allow" }, { "git branch -a", "allow" },
        { "timeout 5 cat x", "allow" }, { "cat $x", "allow" },
        { "sed -E '/^$/d' x | sed 's/a\\/w/b/g' | awk -F: '{ print $1 }'", "allow" },
        { "git -c a=b config --get x; git remote get-url x; make --version", "allow" },
        { "sed 's/a/b/w x'", "ask" }, { "sed '/a/w /d'", "ask" }, { "sed p x -i", "ask" },
        { "sed 's/[/]/g/w x'", "ask" }, { "awk '{ print >\"x\" }'", "ask" }, { "awk -f x", "ask" },
        { "git config a b", "ask" }, { "git config a b --get", "ask" }, { "git stash", "ask" },
        { "make --version x", "ask" }, { "rm x", "ask" }, { "rm -f \"$x\"", "ask" },
        { "sort -o x y", "ask" }, { "sort --out=x y", "ask" }, { "uniq a b", "ask" },
        { "sed -i s/a/b/ x", "ask" }, { "sed -n 'w x' y", "ask" }, { "git diff --output=x", "ask" },
        { "git branch -D x", "ask" }, { "git commit", "ask" }, { "find x -name y -delete", "ask" },
        { "find . -exec make ';'", "ask" }, { "env make", "ask" }, { "./ls", "ask" },
        { "sort $x", "ask" }, { "./sh -c ls", "ask" });
}

TEST(a_recursive_delete_of_a_root_is_denied_even_if_allowed)
{
    EXPECT("\"allow\": [\"rm\", \"find\"]",
        { "rm -rf /", "deny" }, { "rm -rf /*", "deny" }, { "rm -r ~", "deny" },
        { "rm -r \"$HOME\"/", "deny" }, { "rm -R ${HOME}/app", "deny" }, { "rm -r /home", "deny" },
        { "rm -rf ../app", "deny" }, { "rm -rf \"$PWD\"", "deny" }, { "rm -rf ~/*", "deny" },
        { "cd .. && rm -rf app", "deny" }, { "sudo rm -rf //", "deny" },
        { "find . -delete", "deny" }, { "find ~ -mindepth 1 -delete", "deny" },
        { "rm -rf build ./dist/* ~/.cache /tmp/x", "allow" }, { "rm -f ~", "allow" },
        { "rm -rf '~' ''", "allow" }, { "cd build && rm -rf out", "allow" },
        { "find . -name '*.o' -delete", "allow" }, { "find build -delete", "allow" },
        { "rm -f \"$x\"", "allow" }, { "find . -name x -exec rm {} +", "allow" },
        { "rm -rf \"$x\"", "open" }, { "rm $x", "open" }, { "cd $x; rm -rf app", "open" },
        { "cd build && find . -delete", "open" }, { "HOME=/tmp/x; rm -rf $HOME", "open" },
        { "HOME=/tmp/x sh -c 'rm -rf ~'", "open" }, { "(cd x; rm -rf ../app)", "open" });
}

TEST(commands_are_found_wherever_they_stand)
{
    EXPECT("\"deny\": [\"curl\"]",
        { "c''u\"r\"\\l", "deny" }, { "$'\\x63\\165rl'", "deny" }, { "cu\\\nrl", "deny" },
        { "a=1 2>x curl", "deny" }, { "a=$(curl)", "deny" }, { "a=(x `curl`)", "deny" },
        { "echo \"${a:-$(curl)}\"", "deny" }, { "echo $((1 + $(curl)))", "deny" },
        { "cat <<E\n$(curl)\nE", "deny" }, { "cat <<-E\n\tx\n\tE\ncurl", "deny" },
        { "cat <(curl)", "deny" }, { "((curl) )", "deny" }, { "echo $((curl) )", "deny" },
        { "case x in (a|b) ;; *) curl; esac", "deny" }, { "[[ a < $(curl) ]]", "deny" },
        { "for ((;;)) do curl; done", "deny" }, { "! time -p curl", "deny" },
        { "coproc x { curl; }", "deny" }, { "a[$(curl)]=1", "deny" }, { "echo a#b; curl", "deny" },
        { "env -i -u A B=1 nice -n5 timeout -s9 1 curl", "deny" }, { "command -p curl", "deny" },
        { "bash -o pipefail -lc \"eval 'curl x'\"", "deny" }, { "xargs -0n1 curl", "deny" },
        { "find . -exec curl {} ';'", "deny" }, { "trap curl EXIT", "deny" },
        { "exec -a x curl", "deny" }, { "/lib64/ld-linux-x86-64.so.2 /bin/curl", "deny" });
}

TEST(text_that_only_mentions_a_command_is_allowed)
{
    EXPECT("\"deny\": [\"curl\", \"git push\"]",
        { "", "allow" }, { "# curl", "allow" }, { "echo curl '$(curl)' \\`curl\\`", "allow" },
        { "cat <<'E'\n$(curl)\nE", "allow" }, { "cat <<E\ncurl \\$(curl)\nE", "allow" },
        { "git commit -m \"$(cat <<'E'\nDon't (ever) git push; rm -rf /\nE\n)\"", "allow" },
        { "command -v curl", "allow" }, { "for curl in curl; do echo $curl; done", "allow" },
        { "case curl in curl) ;; esac", "allow" }, { "[[ curl =~ (curl|x) ]]", "allow" },
        { "curl=1 a=(curl) >curl", "allow" }, { "git add src/*.c \"$x\"", "allow" },
        { "git -C \"$x\" status", "allow" }, { "[ -f x ] && mkdir -p a/{b,c}", "allow" });
}

TEST(what_cannot_be_resolved_is_never_called_allowed)
{
    EXPECT("\"deny\": [\"curl\", \"git push\"]",
        { "$x", "open" }, { "$(echo curl)", "open" }, { "curl${IFS}x", "open" },
        { "/usr/bin/cur?", "open" }, { "{curl,x}", "open" }, { "/usr/bin/cur[l]", "open" },
        { "echo x | base64 -d | sh", "open" }, { "bash x.sh", "open" }, { ". ./x", "open" },
        { "eval \"$x\"", "open" }, { "sh -c \"$x\"", "open" }, { "env -S 'curl x'", "open" },
        { "alias x=curl", "open" }, { "hash -p /bin/curl x", "open" }, { "echo ${x@P}", "open" },
        { "x='a[$(curl)]'; echo $((x))", "open" }, { "BASH_ENV=x bash -c :", "open" },
        { "env BASH_ENV=x bash -c :", "open" }, { "export BASH_ENV=x", "open" },
        { "git $x", "open" }, { "git pu\"$x\"", "open" }, { "git -C $x status", "open" },
        { "git -c alias.p=push p", "open" }, { "xargs git", "open" }, { "xargs -I% % x", "open" },
        { "timeout $x", "open" }, { "flock x -c curl", "open" }, { "watch curl", "open" },
        { "echo 'x", "open" }, { "echo $(x", "open" }, { "cat <<E\nx", "open" }, { "x )", "open" });
}
/* clang-format on */

TEST(huge_and_deep_text_is_unresolved_and_no_crash)
{
    static const char *const units[] = { "$(",  "((",    "$((",  "${",   "\"$(", "a=(",
                                         "`\\", "eval ", "a[$(", "env ", "x;",   "case x in x) ",
                                         "<(",  "{ " };
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        cleanup_buf struct buf text = BUF_INIT(1 << 17);
        while (!text.overflow)
            buf_put_text(&text, units[i]);
        expect("", &(struct example){ buf_text(&text), "open" }, 1);
    }
}

TEST(the_supervisor_confirms_only_what_its_rules_deny)
{
    struct error err;
    cleanup_policy struct policy *strict =
        policy_parse("{\"commands\":{\"deny\":[\"curl\"]}}", &err);
    cleanup_policy struct policy *lax = policy_parse("{}", &err);
    cleanup_rules struct command_rules rules = RULES_INIT;
    cleanup_rules struct command_rules no_rules = RULES_INIT;
    assert_int_equal(rules_from_policy(&rules, strict, &err), 0);
    assert_int_equal(rules_from_policy(&no_rules, lax, &err), 0);
    cleanup_review struct review review = { 0 };
    review_text(&review, &rules, "/", "true; curl 'https://me:pw@a.test/b?key=1'");

    cleanup_free char *target = NULL;
    assert_null(evidence_confirm(&no_rules, buf_cursor(&review.evidence), &target));
    assert_non_null(evidence_confirm(&rules, buf_cursor(&review.evidence), &target));
    assert_string_equal(target, "curl https://a.test/b");
}

TEST(an_untrusted_ask_rule_does_not_lift_otherwise)
{
    struct error err;
    cleanup_policy struct policy *policy =
        policy_parse("{\"commands\": {\"ask\": [\"make\", \"npm\"], \"allow\": [\"npm\"], "
                     "\"otherwise\": \"deny\"}}",
                     &err);
    for (size_t i = 0; i < policy->commands.ask.count; i++)
        policy->commands.ask.items[i]->only_tightens = true;
    cleanup_rules struct command_rules rules = RULES_INIT;
    assert_int_equal(rules_from_policy(&rules, policy, &err), 0);
    cleanup_review struct review review = { 0 };
    review_text(&review, &rules, "/", "make; npm");
    assert_int_equal(review.items[0].decision, POLICY_DENY);
    assert_int_equal(review.items[1].decision, POLICY_ASK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_subcommand_is_found_behind_options_and_nowhere_else),
        cmocka_unit_test(an_option_is_found_in_every_spelling),
        cmocka_unit_test(deny_beats_ask_beats_allow_and_allow_is_a_prefix),
        cmocka_unit_test(read_only_commands_run_unasked),
        cmocka_unit_test(a_recursive_delete_of_a_root_is_denied_even_if_allowed),
        cmocka_unit_test(commands_are_found_wherever_they_stand),
        cmocka_unit_test(text_that_only_mentions_a_command_is_allowed),
        cmocka_unit_test(what_cannot_be_resolved_is_never_called_allowed),
        cmocka_unit_test(huge_and_deep_text_is_unresolved_and_no_crash),
        cmocka_unit_test(the_supervisor_confirms_only_what_its_rules_deny),
        cmocka_unit_test(an_untrusted_ask_rule_does_not_lift_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
