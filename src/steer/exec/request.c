/* Copies a waiting exec out of its caller. */
#include "steer/exec/request.h"

#include "base/path.h"
#include "base/text.h"
#include "trap/caller.h"
#include "trap/resolve.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum {
    PAGE = 4096,
    PAGES_KEPT = 4,
    MAX_ARGV_BYTES = 8 << 20, /* the kernel's own limit is lower */
    WORDS_BEFORE_ARGS = 2,
};

/* Arguments lie close together, so one read serves many. */
struct memory {
    const struct trap *trap;
    size_t reads;
    uint64_t starts[PAGES_KEPT];
    uint8_t (*pages)[PAGE];
};

/* The caller's bytes from this address to the end of its page. */
static bool look(struct memory *memory, uint64_t address, struct cursor *rest)
{
    uint64_t start = address - address % PAGE;
    size_t kept = memory->reads < PAGES_KEPT ? memory->reads : PAGES_KEPT;
    size_t slot = 0;
    while (slot < kept && memory->starts[slot] != start)
        slot++;
    if (slot == kept) {
        slot = memory->reads++ % PAGES_KEPT;
        memory->starts[slot] = start;
        if (caller_read(memory->trap, start, memory->pages[slot], PAGE) < 0)
            return false;
    }
    *rest = cursor_of(memory->pages[slot], PAGE);
    return cursor_get_part(rest, address - start, NULL);
}

static bool read_pointer(struct memory *memory, uint64_t address, uintptr_t *pointer)
{
    struct cursor rest;
    return look(memory, address, &rest) &&
           (cursor_get(&rest, pointer, sizeof *pointer) ||
            caller_read(memory->trap, address, pointer, sizeof *pointer) == 0);
}

static char *read_string(struct memory *memory, uint64_t address, size_t limit, int too_long)
{
    cleanup_buf struct buf text = BUF_INIT(limit);
    for (bool ended = false; !ended; address += PAGE - address % PAGE) {
        struct cursor rest;
        struct cursor part;
        if (!look(memory, address, &rest))
            return NULL;
        ended = cursor_get_until(&rest, '\0', &part);
        part = ended ? part : rest;
        buf_put(&text, part.at, part.left);
        if (text.overflow) {
            errno = too_long;
            return NULL;
        }
    }
    return xstrdup(buf_text(&text));
}

static int read_argv(struct memory *memory, uint64_t address, struct strv *argv)
{
    for (size_t total = 0; address; address += sizeof(uintptr_t)) {
        uintptr_t pointer;
        if (!read_pointer(memory, address, &pointer))
            return -1;
        if (!pointer)
            break;
        errno = E2BIG;
        char *word =
            total < MAX_ARGV_BYTES ? read_string(memory, pointer, MAX_ARGV_BYTES, E2BIG) : NULL;
        if (!word)
            return -1;
        total += strlen(word) + 1 + sizeof pointer;
        strv_push(argv, word);
    }
    if (argv->count == 0)
        strv_add(argv, "");
    return 0;
}

int exec_request_read(struct exec_request *request, struct exec_files *files,
                      const struct trap *trap)
{
    bool is_at = trap->number == SYS_execveat;
    const uint64_t *args = trap->args + is_at;
    uint8_t pages[PAGES_KEPT][PAGE];
    struct memory memory = { .trap = trap, .pages = pages };
    request->trap = trap;
    request->path = read_string(&memory, args[0], PATH_MAX - 1, ENAMETOOLONG);
    if (!request->path ||
        exec_file_find(files, trap, is_at ? (int)trap->args[0] : AT_FDCWD, request->path,
                       is_at ? trap->args[4] : 0, &request->file) < 0 ||
        read_argv(&memory, args[1], &request->argv) < 0)
        return -1;
    request->words = xcalloc(WORDS_BEFORE_ARGS + request->argv.count - 1, sizeof *request->words);
    request->words[0].text = request->file.interpreter_arg;
    request->words[1].text = request->path;
    for (size_t i = 1; i < request->argv.count; i++)
        request->words[WORDS_BEFORE_ARGS + i - 1].text = request->argv.items[i];
    return 0;
}

void exec_request_free(struct exec_request *request)
{
    free(request->path);
    strv_free(&request->argv);
    free(request->words);
}

/* rm does not follow a link in the last place, unless a slash follows it. */
static char *locate(const void *context, const char *path, bool *unsure)
{
    const struct exec_request *request = context;
    *unsure = false;
    cleanup_fd int fd = resolve_path(request->trap, AT_FDCWD, path, ends_with(path, "/"));
    char real_path[PATH_MAX];
    return fd >= 0 && exec_real_path(fd, real_path) == 0 ? xstrdup(real_path) : NULL;
}

static struct command_line line_from(const struct exec_request *request, size_t first_word)
{
    struct words all = { request->words, WORDS_BEFORE_ARGS + request->argv.count - 1 };
    return (struct command_line){ .args = words_after(all, first_word),
                                  .installed = request->file.installed,
                                  .locate = locate,
                                  .context = request };
}

struct command_line exec_command_line(const struct exec_request *request)
{
    struct command_line line = line_from(request, WORDS_BEFORE_ARGS);
    line.names[1] = path_base(request->file.real_path);
    line.names[0] = exec_names_descriptor(request->path) ? line.names[1] : path_base(request->path);
    if (program_is_multicall(line.names[0]) || program_is_multicall(line.names[1]))
        line.names[2] = path_base(request->argv.items[0]);
    return line;
}

struct command_line exec_interpreter_line(const struct exec_request *request)
{
    struct command_line line = line_from(request, request->file.interpreter_arg[0] ? 0 : 1);
    line.names[0] = path_base(request->file.interpreter);
    line.exempt = true;
    return line;
}
