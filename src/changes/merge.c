/* Merges a staged text file with the host's. */
#include "changes/merge.h"

#include "base/fs.h"

void merging_free(struct merging *merging)
{
    host_git_close(&merging->git);
    map_free_with(&merging->index, free);
}

static bool note_entry(void *context, const struct git_index_entry *entry)
{
    struct buf id = BUF_INIT(64);
    struct cursor object = entry->object;
    for (uint8_t byte; cursor_get_u8(&object, &byte);)
        buf_printf(&id, "%02x", byte);
    free(map_get(context, entry->path));
    map_put(context, entry->path, buf_take_text(&id));
    return true;
}

static const char *tracked_id(struct merging *merging, const struct change *change)
{
    cleanup_fd int fd =
        merging->index_read ? -1 : fs_open_regular(merging->subject->record_fd, "staged/index");
    if (fd >= 0)
        subject_visit_index(merging->subject, fd, note_entry, &merging->index);
    merging->index_read = true;
    return change->root == JOURNAL_WORKSPACE ? map_get(&merging->index, change->path) : NULL;
}

bool merging_was_tracked(struct merging *merging, const struct change *change)
{
    return tracked_id(merging, change) != NULL;
}

/* If the host changed the file while the run lasted, only git still knows what both began with. */
static int read_base(struct merging *merging, const struct change *change, struct buf *base,
                     struct error *err)
{
    struct subject *subject = merging->subject;
    if (!(change->flags & CHANGE_FOREIGN))
        return S_ISREG(change->before.state.mode) && change->before.state.size <= MERGE_MAX_BYTES &&
               subject_read_before(subject, change, base) == 0;
    const char *id = tracked_id(merging, change);
    const char *common = subject->places.git_common_dir;
    enum journal_root root;
    const char *git_dir = common ? tree_relative(&subject->host, common, &root) : NULL;
    if (!id || !git_dir)
        return 0;
    if (!merging->git.lenders &&
        host_git_borrow(&merging->git, &subject->host, root, git_dir, id, err) < 0)
        return -1;
    return host_git_run(&merging->git, GIT_WORDS("cat-file", "blob", id), NULL, base, err) == 0;
}

int merging_merge(struct merging *merging, const struct change *change, struct buf *merged,
                  const char **why, struct error *err)
{
    struct subject *subject = merging->subject;
    cleanup_buf struct buf base = BUF_INIT(MERGE_MAX_BYTES);
    cleanup_buf struct buf host = BUF_INIT(MERGE_MAX_BYTES);
    cleanup_buf struct buf cell = BUF_INIT(MERGE_MAX_BYTES);
    *why = "changed on both sides, and too large to merge";
    if (tree_read(&subject->host, change->root, change->path, &host) < 0 ||
        tree_read(&subject->upper, change->root, change->path, &cell) < 0)
        return 0;
    *why = change->before.state.mode ? "changed on both sides, and no common version is known"
                                     : "added on both sides";
    int found = read_base(merging, change, &base, err);
    if (found <= 0)
        return found;
    if (host_git_put(&merging->git, "tree/host", -1, &host, err) < 0 ||
        host_git_put(&merging->git, "tree/base", -1, &base, err) < 0 ||
        host_git_put(&merging->git, "tree/cell", -1, &cell, err) < 0)
        return -1;
    int status = host_git_run(&merging->git, GIT_WORDS("merge-file", "-p", "host", "base", "cell"),
                              NULL, merged, err);
    *why =
        status > 127 ? "changed on both sides, and not text" : "both sides changed the same lines";
    return status < 0 ? -1 : status == 0;
}
