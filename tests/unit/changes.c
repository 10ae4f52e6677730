/* The parts of undo that decide without a disk. */
#include "changes/git_paths.h"
#include "changes/replay.h"
#include "unit.h"
#include "workspace/journal_refs.h"

TEST(paths_have_their_role_in_a_git_folder)
{
    static const struct {
        const char *path;
        enum git_role role;
    } cases[] = {
        { "objects/ab/cd", GIT_ROLE_NONE },
        { "a.git/index", GIT_ROLE_NONE },
        { ".git", GIT_ROLE_OTHER },
        { "sub/.git/objects/ab/cd", GIT_ROLE_OBJECT },
        { ".git/objects/info/alternates", GIT_ROLE_OTHER },
        { ".git/refs/heads/objects/index", GIT_ROLE_REF },
        { ".git/refs/heads/main.lock", GIT_ROLE_OTHER },
        { ".git/logs/refs/heads/main", GIT_ROLE_REFLOG },
        { ".git/worktrees/objects/index", GIT_ROLE_INDEX },
        { ".git/worktrees/objects", GIT_ROLE_OTHER },
        { ".git/modules/lib/a/objects/pack", GIT_ROLE_OBJECT },
        { ".git/hooks/objects/x", GIT_ROLE_OTHER },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(git_path_of(JOURNAL_WORKSPACE, cases[i].path).role, cases[i].role);
    assert_int_equal(git_path_of(JOURNAL_GIT, "packed-refs").role, GIT_ROLE_REF);
}

TEST(a_stored_path_cannot_leave_its_root)
{
    static const char *const paths[] = { "", "a/...", "..", "a/../b", "/a", "a/", "a//b", "./a" };
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        cleanup_buf struct buf packed = BUF_INIT(100);
        char path[PATH_MAX];
        enum journal_root root;
        buf_put_u8(&packed, JOURNAL_WORKSPACE);
        buf_put_string(&packed, paths[i]);
        struct cursor in = buf_cursor(&packed);
        assert_int_equal(journal_path_unpack(&root, path, &in), i < 2);
    }
}

#define ID "0123456789012345678901234567890123456789"

TEST(packed_refs_are_read_only_as_git_writes_them)
{
    static const char *const texts[] = {
        "# pack-refs\n" ID " refs/tags/a\n^" ID "\n",
        ID " refs/../config\n",
        ID " HEAD\n",
        ID " refs/a",
        "12 refs/a\n",
        ID " refs/a\n" ID " refs/a\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct map values = { 0 };
        assert_int_equal(refs_parse_packed(cursor_of(texts[i], strlen(texts[i])), &values), i == 0);
        map_free_with(&values, free);
    }
}

static void move_ref(struct replay *replay, const char *old, const char *new)
{
    cleanup_buf struct buf moves = BUF_INIT(1000);
    buf_put_string(&moves, "refs/heads/a");
    buf_put_string(&moves, old);
    buf_put_string(&moves, new);
    replay_entry(replay, &(struct journal_entry){ .op = JOURNAL_RENAME,
                                                  .from = ".git/refs/heads/a.lock",
                                                  .path = ".git/refs/heads/a",
                                                  .moves_known = true,
                                                  .moves = buf_cursor(&moves) });
}

TEST(a_ref_goes_back_no_further_than_somebody_elses_move)
{
    cleanup_replay struct replay replay = { 0 };
    move_ref(&replay, "1", "2");
    move_ref(&replay, "3", "4");
    move_ref(&replay, "4", "5");
    const struct replay_refs *refs = map_get(&replay.repositories, "0.git");
    const struct replay_move *move = map_get(&refs->moves, "refs/heads/a");
    assert_false(refs->untidy);
    assert_string_equal(move->old, "3");
    assert_string_equal(move->new, "5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_have_their_role_in_a_git_folder),
        cmocka_unit_test(a_stored_path_cannot_leave_its_root),
        cmocka_unit_test(packed_refs_are_read_only_as_git_writes_them),
        cmocka_unit_test(a_ref_goes_back_no_further_than_somebody_elses_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
