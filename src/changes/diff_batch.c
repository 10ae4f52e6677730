/* Compares many pairs of texts with one call of git.
 *
 * The files that git sees have numbers for names, so none is a .gitattributes, and no name from the
 * cell has to be found again in git's output. */
#include "base/fs.h"
#include "base/text.h"
#include "changes/diff.h"

enum { BATCH_PAIRS = 1000, BATCH_BYTES = 16 << 20, BINARY_WINDOW = 8000 };

struct diff_pair {
    struct diff_entry entry;
    char *texts[4];
    struct buf hunks;
};

const char *diff_status(const struct diff_entry *entry)
{
    return entry->from        ? "renamed"
           : !entry->old_mode ? "added"
           : !entry->new_mode ? "deleted"
                              : "modified";
}

bool diff_changes_kind(const struct diff_entry *entry)
{
    return entry->old_mode && entry->new_mode && ((entry->old_mode ^ entry->new_mode) & S_IFMT);
}

static void drop_pairs(struct diff *diff)
{
    for (size_t i = 0; i < diff->pair_count; i++) {
        for (size_t text = 0; text < ARRAY_SIZE(diff->pairs[i].texts); text++)
            free(diff->pairs[i].texts[text]);
        buf_free(&diff->pairs[i].hunks);
    }
    free(take_ptr(&diff->pairs));
    diff->pair_count = diff->pair_bytes = 0;
}

void diff_free(struct diff *diff)
{
    drop_pairs(diff);
    host_git_close(&diff->git);
}

static bool is_binary(const struct buf *text)
{
    return memchr(buf_text(text), '\0',
                  text->length < BINARY_WINDOW ? text->length : BINARY_WINDOW);
}

/* All lines added or all removed: no need to ask git. */
static void write_whole(struct buf *hunks, const struct buf *text, char sign)
{
    size_t lines = text->data[text->length - 1] != '\n';
    struct cursor in = buf_cursor(text);
    struct cursor line;
    while (cursor_get_until(&in, '\n', &line))
        lines++;
    cleanup_free char *range = lines == 1 ? xstrdup("1") : xasprintf("1,%zu", lines);
    buf_printf(hunks, "@@ -%s +%s @@\n", sign == '-' ? range : "0,0", sign == '-' ? "0,0" : range);
    for (in = buf_cursor(text); in.left;) {
        bool whole = cursor_get_until(&in, '\n', &line);
        if (!whole && !cursor_get_part(&in, in.left, &line))
            break;
        buf_put(hunks, &sign, 1);
        buf_put(hunks, line.at, line.left);
        buf_put_text(hunks, whole ? "\n" : "\n\\ No newline at end of file\n");
    }
}

static const char *keep(char **slot, const char *text)
{
    return *slot = text ? xstrdup(text) : NULL;
}

static int compare(struct diff *diff, struct diff_pair *pair, const struct buf *old,
                   const struct buf *new, struct error *err)
{
    if (is_binary(old) || is_binary(new)) {
        cleanup_free char *note = xasprintf("binary, %zu -> %zu bytes", old->length, new->length);
        pair->entry.unshown = true;
        if (!pair->entry.note)
            pair->entry.note = keep(&pair->texts[3], note);
        return 0;
    }
    diff->pair_bytes += old->length + new->length;
    if (!old->length || !new->length || diff_changes_kind(&pair->entry)) {
        if (old->length)
            write_whole(&pair->hunks, old, '-');
        if (new->length)
            write_whole(&pair->hunks, new, '+');
        return 0;
    }
    cleanup_free char *old_name = xasprintf("tree/a/%zu", diff->pair_count - 1);
    cleanup_free char *new_name = xasprintf("tree/b/%zu", diff->pair_count - 1);
    if (host_git_put(&diff->git, old_name, -1, old, err) < 0)
        return -1;
    return host_git_put(&diff->git, new_name, -1, new, err);
}

int diff_queue(struct diff *diff, const struct diff_entry *entry, struct buf *old, struct buf *new,
               struct error *err)
{
    bool differ = old && (old->length != new->length ||
                          memcmp(buf_text(old), buf_text(new), old->length) != 0);
    if (old && !differ && entry->old_mode == entry->new_mode && !entry->note && !entry->why)
        return 0;
    struct diff_pair *pair = ARRAY_PUSH(diff->pairs, diff->pair_count);
    *pair = (struct diff_pair){ .entry = *entry, .hunks = BUF_INIT(SIZE_MAX) };
    pair->entry.path = keep(&pair->texts[0], entry->path);
    pair->entry.from = keep(&pair->texts[1], entry->from);
    pair->entry.why = keep(&pair->texts[2], entry->why);
    pair->entry.note = keep(&pair->texts[3], entry->note);
    if ((differ || (old && diff_changes_kind(entry))) && compare(diff, pair, old, new, err) < 0)
        return -1;
    return diff->pair_count < BATCH_PAIRS && diff->pair_bytes < BATCH_BYTES ? 0
                                                                            : diff_flush(diff, err);
}

/* Each line of content starts with a sign or a space, so none can pass for a header. */
static void share_out(struct diff *diff, struct cursor output)
{
    struct diff_pair *pair = NULL;
    bool in_hunks = false;
    for (struct cursor line; cursor_get_until(&output, '\n', &line);) {
        struct cursor rest = line;
        if (cursor_skip_text(&rest, "diff --git a/a/")) {
            size_t number = strtoul((const char *)rest.at, NULL, 10);
            pair = number < diff->pair_count ? &diff->pairs[number] : NULL;
            in_hunks = false;
        }
        in_hunks = in_hunks || cursor_skip_text(&rest, "@@");
        if (pair && in_hunks)
            buf_put(&pair->hunks, line.at, line.left + 1);
    }
}

static int ask_git(struct diff *diff, struct error *err)
{
    cleanup_buf struct buf output = BUF_INIT(SIZE_MAX);
    if (!diff->git.path || faccessat(diff->git.fd, "tree/b", F_OK, 0) < 0)
        return 0;
    int status = host_git_run(&diff->git,
                              GIT_WORDS("diff", "--no-index", "--text", "--no-color",
                                        "--no-ext-diff", "--no-textconv", "--no-renames", "a", "b"),
                              NULL, &output, err);
    if (status != 1)
        return status < 0 ? -1 : error_set(err, 0, "git diff ended with status %d", status);
    share_out(diff, buf_cursor(&output));
    if (fs_remove_tree(diff->git.fd, "tree/a") < 0 || fs_remove_tree(diff->git.fd, "tree/b") < 0)
        return error_set(err, errno, "cannot clear '%s'", diff->git.path);
    return 0;
}

int diff_flush(struct diff *diff, struct error *err)
{
    if (ask_git(diff, err) < 0)
        return -1;
    for (size_t i = 0; i < diff->pair_count; i++) {
        struct diff_entry *entry = &diff->pairs[i].entry;
        struct cursor in = entry->hunks = buf_cursor(&diff->pairs[i].hunks);
        for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
            if (cursor_skip_text(&line, "+"))
                entry->added++;
            else if (cursor_skip_text(&line, "-"))
                entry->removed++;
        }
        diff->visit(diff->context, entry);
    }
    drop_pairs(diff);
    return 0;
}
