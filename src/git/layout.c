/* Finds and reads a repository's files. */
#include "git/layout.h"

#include "base/doubt.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "git/reftable.h"

#include <limits.h>
#include <pwd.h>
#include <sys/mman.h>

#define SHARED_INDEX "sharedindex."

enum { CONFIG_MAX = 16 << 20, INDEX_MAX = 512 << 20, SHA1_SIZE = 20, SHA256_SIZE = 32 };

static bool read_file(const char *path, struct buf *content)
{
    cleanup_free char *real = doubt_realpath(path);
    return real && fs_read(AT_FDCWD, real, content) == 0;
}

static char *follow(const char *folder, const char *name, const char *prefix)
{
    cleanup_free char *path = path_join(folder, name);
    cleanup_buf struct buf content = BUF_INIT(PATH_MAX);
    if (!read_file(path, &content) || !starts_with(buf_text(&content), prefix))
        return NULL;
    buf_truncate(&content, strcspn(buf_text(&content), "\r\n"));
    const char *value = buf_text(&content) + strlen(prefix);
    cleanup_free char *target = path_join(*value == '/' ? "" : folder, value);
    return doubt_realpath(target);
}

char *git_layout_git_dir(const char *top)
{
    cleanup_free char *folder = path_join(top, ".git/");
    char *real = doubt_realpath(folder);
    return real ? real : follow(top, ".git", "gitdir: ");
}

char *git_layout_common_dir(const char *git_dir)
{
    char *common = follow(git_dir, "commondir", "");
    return common ? common : xstrdup(git_dir);
}

char *git_layout_expand(const char *value, const char *base, const char *home)
{
    static const char optional[] = ":(optional)";
    value += starts_with(value, optional) ? strlen(optional) : 0;
    if (*value != '~')
        return path_join(*value == '/' ? "" : base, value + (starts_with(value, "./") ? 2 : 0));
    cleanup_free char *name = xstrndup(value + 1, strcspn(value + 1, "/"));
    const char *rest = value + 1 + strlen(name);
    const struct passwd *user = *name ? getpwnam(name) : NULL;
    return *name && !user ? path_join(base, value)
                          : path_join(user ? user->pw_dir : home, rest + strspn(rest, "/"));
}

void git_layout_read_config(const char *path, struct git_config *config)
{
    cleanup_buf struct buf content = BUF_INIT(CONFIG_MAX);
    bool whole = read_file(path, &content) && git_config_parse(buf_cursor(&content), config);
    (void)whole;
}

static size_t object_id_size(const char *git_dir)
{
    cleanup_free char *common = git_layout_common_dir(git_dir);
    cleanup_free char *path = path_join(common, "config");
    cleanup_git_config struct git_config config = { 0 };
    git_layout_read_config(path, &config);
    const char *format = git_config_get(&config, "extensions.objectformat");
    return format && streq(format, "sha256") ? SHA256_SIZE : SHA1_SIZE;
}

static bool parse_split(struct cursor index, struct cursor id, const int *dir_fds, size_t dir_count,
                        git_index_visitor *visit, void *context)
{
    cleanup_buf struct buf name = BUF_INIT(NAME_MAX);
    size_t id_size = id.left;
    bool named = false;
    buf_put_text(&name, SHARED_INDEX);
    for (uint8_t byte; cursor_get_u8(&id, &byte); named = named || byte)
        buf_printf(&name, "%02x", byte);
    for (size_t i = 0; named && i < dir_count; i++) {
        cleanup_buf struct buf shared = BUF_INIT(INDEX_MAX);
        if (dir_fds[i] >= 0 && fs_read(dir_fds[i], buf_text(&name), &shared) == 0)
            return git_index_read_split(index, buf_cursor(&shared), id_size, visit, context);
    }
    return !named && git_index_read(index, id_size, visit, context);
}

bool git_layout_parse_index(struct cursor index, const int *dir_fds, size_t dir_count,
                            git_index_visitor *visit, void *context)
{
    static const size_t id_sizes[] = { SHA1_SIZE, SHA256_SIZE };
    for (size_t i = 0; i < ARRAY_SIZE(id_sizes); i++) {
        struct cursor link, id;
        if (!git_index_find_link(index, id_sizes[i], &link))
            continue;
        return cursor_get_part(&link, id_sizes[i], &id)
                   ? parse_split(index, id, dir_fds, dir_count, visit, context)
                   : git_index_read(index, id_sizes[i], visit, context);
    }
    return false;
}

/* Only its end says that an index is split, and this is much quicker than reading up to there. */
static bool has_shared_index(DIR *dir)
{
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (starts_with(entry->d_name, SHARED_INDEX))
            return true;
    return false;
}

void git_layout_read_index(const char *git_dir, git_index_visitor *visit, void *context)
{
    cleanup_free char *path = path_join(git_dir, "index");
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, path);
    struct stat status;
    if (fd < 0 || doubt_note(fstat(fd, &status), path) < 0)
        return;
    /* Mapped, because most visits end near the start of a file of many megabytes. */
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return;
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, git_dir);
    struct cursor index = cursor_of(bytes, size);
    bool whole = has_shared_index(dir)
                     ? git_layout_parse_index(index, &(int){ dirfd(dir) }, 1, visit, context)
                     : git_index_read(index, object_id_size(git_dir), visit, context);
    (void)whole;
    munmap(bytes, size);
}

char *git_layout_read_ref(const char *git_dir, const char *name)
{
    cleanup_fd int git_fd = fs_open(AT_FDCWD, git_dir, O_PATH | O_DIRECTORY, 0);
    cleanup_reftable struct reftable stack = { .last = name };
    cleanup_buf struct buf text = BUF_INIT(PATH_MAX);
    int loaded = git_fd < 0 ? -1 : reftable_load(&stack, git_fd);
    if (loaded > 0)
        buf_put_text(&text, reftable_get(&stack, name));
    else if (loaded < 0 || fs_read(git_fd, name, &text) < 0)
        return NULL;
    buf_truncate(&text, strcspn(buf_text(&text), "\r\n"));
    return text.length ? buf_take_text(&text) : NULL;
}
