/* Wildcards, path patterns, and the sieve that keeps many of them cheap. */
#include "base/text.h"
#include "policy/glob.h"
#include "policy/parse.h"
#include "policy/paths.h"
#include "policy/sieve.h"
#include "unit.h"

#include <fnmatch.h>

static struct policy *hiding(const char *pattern)
{
    struct error err;
    cleanup_free char *text = xasprintf("{\"files\": {\"hide\": [\"%s\"]}}", pattern);
    struct policy *policy = policy_parse(text, &err);
    if (!policy)
        fail_msg("%s", err.message);
    return policy;
}

TEST(patterns_follow_gitignore)
{
    static const struct {
        const char *pattern, *path;
        bool matches;
        unsigned flags;
    } cases[] = {
        { "*.pem", "a/b/c.pem", true, 0 },
        { "*.pem", "c.pem/inside", true, 0 },
        { "*.pem", "c.pem.txt", false, 0 },
        { "*.pem", "C.PEM", false, 0 },
        { "*.pem", "C.PEM", true, PATH_IGNORE_CASE },
        { "*.pem", "/srv/c.pem", true, 0 },
        { "user", "/home/user/app/x", false, 0 },
        { "a/b", "a/b/c", true, 0 },
        { "a/b", "x/a/b", false, 0 },
        { "./a", "/home/user/app/a", true, 0 },
        { "./a", "x/a", false, 0 },
        { "/a", "a", false, 0 },
        { "/a", "/a/b", true, 0 },
        { "~/.aws", "/home/user/.aws/config", true, 0 },
        { "~/app/x", "x", true, 0 },
        { "a/*/c", "a/b/c", true, 0 },
        { "a/*/c", "a/b/b/c", false, 0 },
        { "a/**/c", "a/c", true, 0 },
        { "a/**/c", "a/b/b/c", true, 0 },
        { "a/**", "a", false, 0 },
        { "a/**", "a/b/c", true, 0 },
        { "**/a/b", "x/a/a/b", true, 0 },
        { "**/a/b", "/srv/a/b", false, 0 },
        { "out/", "x/out", true, 0 },
        { "out/", "x/out", false, PATH_NOT_FOLDER },
        { "out/", "x/out/y", true, PATH_NOT_FOLDER },
        { "?.txt", "\u00e9.txt", true, 0 },
        { "[a-c]\\\\*", "b*", true, 0 },
        { "[!a-c]x", "bx", false, 0 },
        { "*", "", false, 0 },
        { ".", "x", true, 0 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_policy struct policy *policy = hiding(cases[i].pattern);
        if (!policy_match_path(&policy->files.hide, cases[i].path, cases[i].flags) ==
            cases[i].matches)
            fail_msg("'%s' against '%s'", cases[i].pattern, cases[i].path);
    }
}

TEST(scans_skip_folders_where_nothing_can_match)
{
    cleanup_policy struct policy *anchored = hiding("pkg/*/deploy.yml");
    const struct policy_list *list = &anchored->files.hide;
    assert_true(policy_may_match_below(list, ""));
    assert_true(policy_may_match_below(list, "/"));
    assert_true(policy_may_match_below(list, "PKG/x"));
    assert_true(policy_leads_to_match(list, "pkg/x"));
    assert_false(policy_may_match_below(list, "pkg/x/y"));
    assert_false(policy_may_match_below(list, "src"));

    cleanup_policy struct policy *floating = hiding("*.pem");
    assert_true(policy_may_match_below(&floating->files.hide, "src"));
    assert_false(policy_anchored_below(&floating->files.hide, "src"));

    cleanup_policy struct policy *starred = hiding("**/conf/x");
    assert_true(policy_anchored_below(&starred->files.hide, "src"));
    assert_false(policy_leads_to_match(&starred->files.hide, "src"));
    assert_true(policy_leads_to_match(&starred->files.hide, "src/conf"));
}

static char *random_text(unsigned *seed, const char *const *pieces, size_t count)
{
    struct buf text = BUF_INIT(100);
    for (int left = 1 + rand_r(seed) % 7; left > 0; left--)
        buf_put_text(&text, pieces[rand_r(seed) % count]);
    return buf_take_text(&text);
}

static const char *const pattern_pieces[] = { "a",    "b",   "B", "*",    "?", "[ab]",
                                              "[!a]", "\\*", "/", "/**/", "**" };
static const char *const path_pieces[] = { "a", "b", "A", "*", "/" };

TEST(wildcards_agree_with_fnmatch)
{
    unsigned seed = 1;
    for (int i = 0; i < 50000; i++) {
        cleanup_free char *pattern = random_text(&seed, pattern_pieces, ARRAY_SIZE(pattern_pieces));
        cleanup_free char *path = random_text(&seed, path_pieces, ARRAY_SIZE(path_pieces));
        if (glob_match(pattern, path, 0) != (fnmatch(pattern, path, 0) == 0) ||
            (!strstr(pattern, "**") &&
             glob_match_path(pattern, path, 0) != (fnmatch(pattern, path, FNM_PATHNAME) == 0)))
            fail_msg("'%s' against '%s'", pattern, path);
    }
}

static bool count_visit(void *count, const void *value)
{
    (void)value;
    ++*(size_t *)count;
    return false;
}

TEST(the_sieve_never_misses_a_match)
{
    unsigned seed = 2;
    size_t matches = 0;
    for (int i = 0; i < 100000; i++) {
        cleanup_free char *pattern = random_text(&seed, pattern_pieces, ARRAY_SIZE(pattern_pieces));
        cleanup_free char *path = random_text(&seed, path_pieces, ARRAY_SIZE(path_pieces));
        if (!glob_match_path(pattern, path, GLOB_FOLD | GLOB_PREFIX))
            continue;
        cleanup(sieve_free) struct sieve sieve = { 0 };
        sieve_add(&sieve, pattern, pattern);
        size_t visits = 0;
        sieve_visit(&sieve, path, count_visit, &visits);
        if (!visits)
            fail_msg("'%s' against '%s'", pattern, path);
        matches++;
    }
    assert_true(matches > 1000);
}

TEST(ten_thousand_patterns_leave_few_to_try)
{
    cleanup(sieve_free) struct sieve sieve = { 0 };
    for (int i = 0; i < 2500; i++) {
        char *patterns[] = { xasprintf("src/%d/**", i), xasprintf("**/*.x%d", i),
                             xasprintf("**/key%d-*", i), xasprintf("src/*/*-%d-*", i) };
        for (size_t j = 0; j < ARRAY_SIZE(patterns); j++) {
            sieve_add(&sieve, patterns[j], "");
            free(patterns[j]);
        }
    }
    size_t visits = 0;
    sieve_visit(&sieve, "src/77/key5-9-.x123", count_visit, &visits);
    assert_int_equal(visits, 4);
}

TEST(many_stars_do_not_blow_up)
{
    char text[4001] = { 0 };
    memset(text, 'a', sizeof text - 1);
    assert_false(glob_match("*a*a*a*a*a*a*a*a*a*a*a*a*b", text, 0));
    for (size_t i = 1; i < sizeof text - 2; i += 2)
        text[i] = '/';
    cleanup_policy struct policy *policy =
        hiding("**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/b");
    assert_null(policy_match_path(&policy->files.hide, text, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_follow_gitignore),
        cmocka_unit_test(scans_skip_folders_where_nothing_can_match),
        cmocka_unit_test(wildcards_agree_with_fnmatch),
        cmocka_unit_test(the_sieve_never_misses_a_match),
        cmocka_unit_test(ten_thousand_patterns_leave_few_to_try),
        cmocka_unit_test(many_stars_do_not_blow_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
