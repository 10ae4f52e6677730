/* Copies a waiting exec out of its caller, and finds the file that it names. */
#include "steer/exec/request.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "trap/caller.h"
#include "trap/resolve.h"

#include <sys/statvfs.h>
#include <sys/syscall.h>

/* The kernel's own limit is lower. */
enum { PAGE = 4096, MAX_ARGV_BYTES = 8 << 20, WORDS_BEFORE_ARGS = 2 };

/* Arguments lie close together, so one read serves many. */
struct window {
    const struct trap *trap;
    uint64_t start;
    bool filled;
    uint8_t bytes[PAGE];
};

/* The caller's bytes from this address to the end of its page. */
static bool look(struct window *window, uint64_t address, struct cursor *rest)
{
    uint64_t start = address - address % PAGE;
    if (!window->filled || window->start != start) {
        window->start = start;
        window->filled = caller_read(window->trap, start, window->bytes, PAGE) == 0;
    }
    *rest = cursor_of(window->bytes, PAGE);
    return window->filled && cursor_get_part(rest, address - start, NULL);
}

static bool read_pointer(struct window *window, uint64_t address, uintptr_t *pointer)
{
    struct cursor rest;
    return look(window, address, &rest) &&
           (cursor_get(&rest, pointer, sizeof *pointer) ||
            caller_read(window->trap, address, pointer, sizeof *pointer) == 0);
}

static bool read_string(struct window *window, uint64_t address, struct buf *out)
{
    buf_reset(out);
    for (struct cursor rest; !out->overflow && look(window, address, &rest); address += rest.left) {
        struct cursor part;
        if (cursor_get_until(&rest, '\0', &part)) {
            buf_put(out, part.at, part.left);
            return true;
        }
        buf_put(out, rest.at, rest.left);
    }
    return out->overflow;
}

static int read_argv(struct exec_request *request, uint64_t address)
{
    struct window pointers = { .trap = request->trap };
    struct window strings = { .trap = request->trap };
    cleanup_buf struct buf word = BUF_INIT(MAX_ARGV_BYTES);
    for (size_t total = 0; address; address += sizeof(uintptr_t)) {
        uintptr_t pointer;
        if (!read_pointer(&pointers, address, &pointer) ||
            (pointer && !read_string(&strings, pointer, &word)))
            return -1;
        if (!pointer)
            break;
        total += word.length + 1 + sizeof pointer;
        if (word.overflow || total > MAX_ARGV_BYTES) {
            errno = E2BIG;
            return -1;
        }
        strv_add(&request->argv, buf_text(&word));
    }
    if (request->argv.count == 0)
        strv_add(&request->argv, "");
    return 0;
}

static int real_path_of(int fd, char path[PATH_MAX])
{
    ssize_t length = readlink(fs_fd_link(fd).path, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -1 : 0;
}

static void read_first_line(struct exec_request *request)
{
    struct stat status;
    if (fstat(request->fd, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    char *line = request->first_line;
    cleanup_fd int fd = open(fs_fd_link(request->fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, line, sizeof request->first_line - 1) < 2 || !starts_with(line, "#!"))
        return;
    size_t length = strcspn(line, "\n");
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        length--;
    line[length] = '\0';
    char *name = line + 2 + strspn(line + 2, " \t");
    char *end = name + strcspn(name, " \t");
    request->interpreter = *name ? name : NULL;
    request->interpreter_arg = *end ? end + strspn(end, " \t") : NULL;
    *end = '\0';
}

int exec_request_read(struct exec_request *request, const struct trap *trap)
{
    bool is_at = trap->number == SYS_execveat;
    const uint64_t *args = trap->args + is_at;
    uint64_t flags = is_at ? trap->args[4] : 0;
    request->trap = trap;
    request->dir_fd = is_at ? (int)trap->args[0] : AT_FDCWD;
    if (caller_read_string(trap, args[0], request->path, sizeof request->path) < 0)
        return -1;
    request->fd =
        !request->path[0] && (flags & AT_EMPTY_PATH)
            ? resolve_start(trap, request->dir_fd)
            : resolve_path(trap, request->dir_fd, request->path, !(flags & AT_SYMLINK_NOFOLLOW));
    if (request->fd < 0 || read_argv(request, args[1]) < 0)
        return -1;
    /* Too long a path leaves only the name that the caller gave. */
    (void)real_path_of(request->fd, request->real_path);
    read_first_line(request);

    request->words = xcalloc(WORDS_BEFORE_ARGS + request->argv.count - 1, sizeof *request->words);
    request->words[0].text = request->interpreter_arg;
    request->words[1].text = request->path;
    for (size_t i = 1; i < request->argv.count; i++)
        request->words[WORDS_BEFORE_ARGS + i - 1].text = request->argv.items[i];
    return 0;
}

void exec_request_free(struct exec_request *request)
{
    int saved = errno;
    close_fd(&request->fd);
    strv_free(&request->argv);
    free(request->words);
    errno = saved;
}

/* rm does not follow a link in the last place, unless a slash follows it. */
static char *locate(const void *context, const char *path, bool *unsure)
{
    const struct exec_request *request = context;
    *unsure = false;
    cleanup_fd int fd = resolve_path(request->trap, AT_FDCWD, path, ends_with(path, "/"));
    char real_path[PATH_MAX];
    return fd >= 0 && real_path_of(fd, real_path) == 0 ? xstrdup(real_path) : NULL;
}

static struct command_line line_from(const struct exec_request *request, size_t first_word)
{
    struct words all = { request->words, WORDS_BEFORE_ARGS + request->argv.count - 1 };
    return (struct command_line){ .args = words_after(all, first_word),
                                  .locate = locate,
                                  .context = request };
}

static bool names_descriptor(const char *path)
{
    return !path[0] || starts_with(path, "/proc/") || starts_with(path, "/dev/fd/");
}

struct command_line exec_command_line(const struct exec_request *request)
{
    struct command_line line = line_from(request, WORDS_BEFORE_ARGS);
    line.names[1] = path_base(request->real_path);
    line.names[0] = names_descriptor(request->path) ? line.names[1] : path_base(request->path);
    if (program_is_multicall(line.names[0]) || program_is_multicall(line.names[1]))
        line.names[2] = path_base(request->argv.items[0]);
    return line;
}

struct command_line exec_interpreter_line(const struct exec_request *request)
{
    struct command_line line = line_from(request, request->interpreter_arg ? 0 : 1);
    line.names[0] = path_base(request->interpreter);
    line.exempt = true;
    return line;
}

bool exec_is_runnable(const struct exec_request *request)
{
    struct stat status;
    return fstat(request->fd, &status) == 0 && S_ISREG(status.st_mode) &&
           access(fs_fd_link(request->fd).path, X_OK) == 0;
}

static bool is_out_of_reach(int fd, const char *workspace)
{
    struct statvfs mount;
    char path[PATH_MAX];
    return fd >= 0 && fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_RDONLY) &&
           real_path_of(fd, path) == 0 && !path_within(path, workspace);
}

bool exec_is_installed(const struct exec_request *request, const char *workspace)
{
    if (!is_out_of_reach(request->fd, workspace))
        return false;
    if (names_descriptor(request->path))
        return true;
    cleanup_fd int link_fd = resolve_path(request->trap, request->dir_fd, request->path, false);
    return is_out_of_reach(link_fd, workspace);
}
