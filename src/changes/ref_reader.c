/* Reads the present value of refs. */
#include "changes/ref_reader.h"

#include "base/text.h"

void ref_reader_free(struct ref_reader *reader)
{
    refs_cache_free(&reader->files);
    reftable_free(&reader->table);
}

bool ref_reader_get(struct ref_reader *reader, struct tree *tree, enum journal_root root,
                    const char *git_dir, const char *name, char value[REFS_VALUE_MAX])
{
    cleanup_fd int git_fd = tree_open_folder(tree, root, git_dir, false);
    int loaded = git_fd < 0 ? -1 : reftable_load(&reader->table, git_fd);
    if (loaded == 0)
        return streq(name, "HEAD") ? refs_read_loose(git_fd, name, value)
                                   : refs_read(&reader->files, git_fd, name, value);
    return loaded > 0 && text_copy(value, REFS_VALUE_MAX, reftable_get(&reader->table, name)) &&
           (!*value || refs_is_value(value));
}

char *ref_value_text(const char *value)
{
    enum { ID_DIGITS = 10 };
    return starts_with(value, "ref: ") ? xstrdup(value + strlen("ref: "))
                                       : xstrndup(*value ? value : "(none)", ID_DIGITS);
}
