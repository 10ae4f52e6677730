/* The host's look at the processes of a test. */
#include "verify/processes.h"

#include "base/fs.h"
#include "base/text.h"
#include "verify/step.h"

#include <signal.h>
#include <sys/wait.h>

enum { MAX_STATUS = 1 << 16 };

static bool read_status(pid_t pid, struct buf *status)
{
    cleanup_free char *path = xasprintf("/proc/%d/status", pid);
    return fs_read_trusted(path, status) == 0;
}

unsigned long long process_number(pid_t pid, const char *name, int base)
{
    cleanup_buf struct buf status = BUF_INIT(MAX_STATUS);
    cleanup_free char *label = xasprintf("\n%s:", name);
    const char *line = read_status(pid, &status) ? strstr(buf_text(&status), label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

/* Returns 0 after the last. */
static pid_t next_process(DIR *proc)
{
    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 1)
            return pid;
    }
    return 0;
}

pid_t process_find(const char *mark)
{
    cleanup_free char *name = xasprintf("Name:\t%.*s\n", PROCESS_NAME_LENGTH, mark);
    cleanup_dir DIR *proc = opendir("/proc");
    for (pid_t pid; (pid = next_process(proc));) {
        cleanup_buf struct buf status = BUF_INIT(MAX_STATUS);
        if (read_status(pid, &status) && starts_with(buf_text(&status), name) &&
            !strstr(buf_text(&status), "\nState:\tZ"))
            return pid;
    }
    return 0;
}

/* A child that has not been reaped keeps its number, so no stranger is hit. */
static void kill_children(void)
{
    cleanup_dir DIR *proc = opendir("/proc");
    for (pid_t pid; (pid = next_process(proc));)
        if ((pid_t)process_number(pid, "PPid", 10) == getpid())
            kill(pid, SIGKILL);
}

void process_end_descendants(void)
{
    do
        kill_children();
    while (wait(NULL) > 0);
}
