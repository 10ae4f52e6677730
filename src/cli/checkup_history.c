/* Reads the files in a repository's history, through a scratch repository that borrows its objects.
 */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/checkup.h"
#include "git/config.h"

enum { MAX_LISTING = 128 << 20, BATCH_BYTES = 16 << 20, MAX_TOTAL_BYTES = 1 << 30, ID_SIZE = 65 };

struct history {
    struct checkup *checkup;
    checkup_visitor *visit;
    void *context;
    struct host_git git;
    struct map sizes;       /* of the blobs that are small enough and not yet read */
    struct strv ids, paths; /* the next batch */
    size_t batch_bytes, total_bytes;
};

static void history_free(struct history *history)
{
    host_git_close(&history->git);
    map_free_with(&history->sizes, free);
    strv_free(&history->ids);
    strv_free(&history->paths);
}

static int git(struct history *history, const char *const *words, const struct buf *input,
               struct buf *output, struct error *err)
{
    int status = host_git_run(&history->git, words, input, output, err);
    return status > 0 ? error_set(err, 0, "git %s failed", words[0]) : status;
}

static bool uses_sha256(const char *git_dir)
{
    cleanup_free char *path = path_join(git_dir, "config");
    cleanup_buf struct buf text = BUF_INIT(CHECKUP_MAX_FILE_BYTES);
    cleanup_git_config struct git_config config = { 0 };
    if (fs_read(AT_FDCWD, path, &text) < 0 || !git_config_parse(buf_cursor(&text), &config))
        return false;
    const char *format = git_config_get(&config, "extensions.objectformat");
    return format && streq(format, "sha256");
}

static int borrow(struct history *history, struct error *err)
{
    const struct places *places = history->checkup->places;
    cleanup_tree struct tree tree = TREE_INIT;
    tree_open(&tree, places->git_common_dir, NULL);
    tree.hands_off = true;
    cleanup_free char *id = xasprintf("%0*d", uses_sha256(places->git_common_dir) ? 64 : 40, 0);
    return host_git_borrow(&history->git, &tree, JOURNAL_WORKSPACE, "", id, err);
}

static bool get_word(struct cursor *line, char word[ID_SIZE])
{
    struct cursor part;
    return cursor_get_until(line, ' ', &part) && cursor_to_text(part, word, ID_SIZE);
}

/* Reads "ID TYPE SIZE" and its newline. */
static bool get_header(struct cursor *in, char id[ID_SIZE], char type[ID_SIZE], size_t *size)
{
    struct cursor line;
    char digits[ID_SIZE];
    if (!cursor_get_until(in, '\n', &line) || !get_word(&line, id) || !get_word(&line, type) ||
        !cursor_to_text(line, digits, sizeof digits))
        return false;
    *size = strtoul(digits, NULL, 10);
    return true;
}

static int list_objects(struct history *history, struct buf *commits, struct error *err)
{
    cleanup_buf struct buf listing = BUF_INIT(MAX_LISTING);
    if (git(history, GIT_WORDS("cat-file", "--batch-all-objects", "--batch-check", "--buffer"),
            NULL, &listing, err) < 0)
        return -1;
    char id[ID_SIZE];
    char type[ID_SIZE];
    size_t size = 0;
    for (struct cursor in = buf_cursor(&listing); in.left;) {
        if (!get_header(&in, id, type, &size))
            return error_set(err, 0, "an object is damaged");
        if (streq(type, "commit"))
            buf_printf(commits, "%s\n", id);
        else if (streq(type, "blob") && size > CHECKUP_MAX_FILE_BYTES)
            checkup_skip(history->checkup, "files over 1 MiB");
        else if (streq(type, "blob"))
            map_put(&history->sizes, id, memcpy(xmalloc(sizeof size), &size, sizeof size));
    }
    return 0;
}

static int read_batch(struct history *history, struct error *err)
{
    cleanup_strv struct strv ids = history->ids;
    cleanup_strv struct strv paths = history->paths;
    history->ids = history->paths = (struct strv){ 0 };
    history->batch_bytes = 0;
    cleanup_buf struct buf input = BUF_INIT(MAX_LISTING);
    cleanup_buf struct buf output = BUF_INIT(MAX_LISTING);
    for (size_t i = 0; i < ids.count; i++)
        buf_printf(&input, "%s\n", ids.items[i]);
    if (ids.count &&
        git(history, GIT_WORDS("cat-file", "--batch", "--buffer"), &input, &output, err) < 0)
        return -1;
    struct cursor in = buf_cursor(&output);
    for (size_t i = 0; i < ids.count; i++) {
        char id[ID_SIZE];
        char type[ID_SIZE];
        size_t size = 0;
        struct cursor text;
        if (!get_header(&in, id, type, &size) || !cursor_get_part(&in, size, &text) ||
            !cursor_skip_text(&in, "\n"))
            return error_set(err, 0, "an object is damaged");
        history->visit(history->context, &(struct checkup_file){ paths.items[i], ids.items[i] },
                       text);
    }
    return 0;
}

/* Takes a line of rev-list: "ID PATH" for a file or a folder. */
static int queue(struct history *history, struct cursor line, struct error *err)
{
    char id[ID_SIZE];
    char path[PATH_MAX];
    if (!get_word(&line, id) || !cursor_to_text(line, path, sizeof path))
        return 0;
    cleanup_free size_t *size = map_remove(&history->sizes, id);
    if (!size)
        return 0;
    history->total_bytes += *size;
    if (history->total_bytes > MAX_TOTAL_BYTES) {
        checkup_skip(history->checkup, "the git history after its newest 1 GiB");
        return 0;
    }
    strv_add(&history->ids, id);
    strv_add(&history->paths, path);
    history->batch_bytes += *size + ID_SIZE;
    return history->batch_bytes > BATCH_BYTES ? read_batch(history, err) : 0;
}

int checkup_history(struct checkup *checkup, checkup_visitor *visit, void *context,
                    struct error *err)
{
    cleanup(history_free) struct history history = { checkup, visit, context,
                                                     .git.places = checkup->places };
    cleanup_buf struct buf commits = BUF_INIT(MAX_LISTING);
    cleanup_buf struct buf names = BUF_INIT(MAX_LISTING);
    if (borrow(&history, err) < 0 || list_objects(&history, &commits, err) < 0)
        return -1;
    /* No walk and no refs: every commit is named, so a missing parent does no harm. */
    if (commits.length &&
        git(&history,
            GIT_WORDS("rev-list", "--objects", "--no-walk", "--missing=allow-any", "--stdin"),
            &commits, &names, err) < 0)
        return -1;
    struct cursor in = buf_cursor(&names);
    for (struct cursor line; cursor_get_until(&in, '\n', &line);)
        if (queue(&history, line, err) < 0)
            return -1;
    return read_batch(&history, err);
}
