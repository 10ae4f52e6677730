/* Git's configuration parser, and the gate for each kind of file. */
#include "git/gate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct git_change change = { .path = "/w/a/.git/worktrees/b/config",
                                 .after = cursor_of(data, size),
                                 .workspace = "/w",
                                 .git_common_dir = "/main/.git" };
    struct cursor rest = change.after;
    if (cursor_get_until(&rest, '\1', &change.before))
        change.after = rest;
    for (change.file = GIT_FILE_CONFIG; change.file <= GIT_FILE_OPTIONS; change.file++)
        free(git_gate_objection(&change));

    /* What has been disarmed passes. */
    cleanup_buf struct buf disarmed = BUF_INIT(3 * size + 1);
    git_todo_disarm(cursor_of(data, size), &disarmed);
    change.file = GIT_FILE_TODO;
    change.after = buf_cursor(&disarmed);
    if (disarmed.overflow || (disarmed.length <= GIT_GATE_MAX_BYTES && git_gate_objection(&change)))
        abort();
    return 0;
}
