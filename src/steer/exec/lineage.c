/* Remembers which processes were allowed or approved. */
#include "steer/exec/lineage.h"

#include "base/fs.h"
#include "trap/caller.h"

#include <stdio.h>

enum { MAX_GENERATIONS = 256, FIRST_SWEEP = 256, PARENT_FIELD = 4, START_FIELD = 22 };

struct process {
    uint64_t pid, parent, start_time;
};

static bool read_process(uint64_t pid, struct process *process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%llu/stat", (unsigned long long)pid);
    cleanup_buf struct buf line = BUF_INIT(4096);
    if (fs_read_trusted(path, &line) < 0)
        return false;
    /* The second field is a name of the process's choosing. */
    const char *field = strrchr(buf_text(&line), ')');
    *process = (struct process){ .pid = pid };
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == PARENT_FIELD)
            process->parent = strtoull(field, NULL, 10);
        if (number == START_FIELD) {
            process->start_time = strtoull(field, NULL, 10);
            return true;
        }
    }
    return false;
}

static bool read_caller(const struct trap *trap, struct process *process)
{
    uint64_t pid;
    return caller_status(trap, "Tgid", 10, &pid) == 0 && read_process(pid, process);
}

static struct process_mark *find(const struct lineage *lineage, const struct process *process)
{
    const struct map_entry *entry = map_find(&lineage->marks, &process->pid, sizeof process->pid);
    struct process_mark *mark = entry ? entry->value : NULL;
    return mark && mark->start_time == process->start_time ? mark : NULL;
}

static void forget_the_dead(struct lineage *lineage)
{
    struct map_entry *next;
    for (struct map_entry *entry = map_next(&lineage->marks, NULL); entry; entry = next) {
        next = map_next(&lineage->marks, entry);
        uint64_t pid;
        memcpy(&pid, entry->key, sizeof pid);
        struct process process;
        if (!read_process(pid, &process) || !find(lineage, &process))
            free(map_erase(&lineage->marks, &pid, sizeof pid));
    }
    lineage->sweep_at = 2 * lineage->marks.count + FIRST_SWEEP;
}

struct process_mark *lineage_mark(struct lineage *lineage, const struct trap *trap, bool create)
{
    struct process process;
    if ((!create && lineage->marks.count == 0) || !read_caller(trap, &process))
        return NULL;
    struct process_mark *mark = find(lineage, &process);
    if (mark || !create)
        return mark;
    if (lineage->marks.count >= lineage->sweep_at)
        forget_the_dead(lineage);
    struct map_entry *entry = map_insert(&lineage->marks, &process.pid, sizeof process.pid);
    free(entry->value);
    entry->value = mark = xcalloc(1, sizeof *mark);
    mark->start_time = process.start_time;
    return mark;
}

void lineage_parent_argv(const struct trap *trap, struct strv *argv)
{
    struct process process;
    if (!read_caller(trap, &process))
        return;
    cleanup_free char *path = xasprintf("/proc/%llu/cmdline", (unsigned long long)process.parent);
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char bytes[4096];
    ssize_t length = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);
    struct cursor in = cursor_of(bytes, length < 0 ? 0 : (size_t)length);
    for (struct cursor word; cursor_get_until(&in, '\0', &word);)
        strv_add(argv, (const char *)word.at);
}

bool lineage_is_vouched_for(const struct lineage *lineage, const struct trap *trap)
{
    struct process process;
    if (lineage->marks.count == 0 || !read_caller(trap, &process))
        return false;
    for (size_t i = 0; i < MAX_GENERATIONS; i++) {
        const struct process_mark *mark = find(lineage, &process);
        if (mark && mark->vouches)
            return true;
        if (process.parent <= 1 || !read_process(process.parent, &process))
            break;
    }
    return false;
}
