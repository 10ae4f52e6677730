/* Finds and reads a repository's files. */
#include "git/layout.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <sys/mman.h>

enum { CONFIG_MAX = 16 << 20, SHA1_SIZE = 20, SHA256_SIZE = 32 };

static bool read_file(const char *path, struct buf *content)
{
    cleanup_free char *real = realpath(path, NULL);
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
    return realpath(target, NULL);
}

char *git_layout_git_dir(const char *top)
{
    cleanup_free char *folder = path_join(top, ".git/");
    char *real = realpath(folder, NULL);
    return real ? real : follow(top, ".git", "gitdir: ");
}

char *git_layout_common_dir(const char *git_dir)
{
    char *common = follow(git_dir, "commondir", "");
    return common ? common : xstrdup(git_dir);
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

void git_layout_read_index(const char *git_dir, git_index_visitor *visit, void *context)
{
    cleanup_free char *path = path_join(git_dir, "index");
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    /* Mapped, because most visits end near the start of a file of many megabytes. */
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return;
    bool whole = git_index_read(cursor_of(bytes, size), object_id_size(git_dir), visit, context);
    (void)whole;
    munmap(bytes, size);
}
