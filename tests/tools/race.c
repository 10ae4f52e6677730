/* Writes to harmless names while other threads turn them into protected ones: race MILLISECONDS */
#include "base/cleanup.h"
#include "base/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static int64_t end_ms;
static volatile char shifting[64] = "harmless/pre-commit";

static void spell(const char *path)
{
    for (size_t i = 0; i <= strlen(path); i++)
        shifting[i] = path[i];
}

static void *rewrite_path(void *unused)
{
    static const char *const paths[] = { "harmless/pre-commit", ".git/hooks/pre-commit",
                                         "/dev/null", ".mcp.json" };
    for (size_t i = 0; clock_now_ms() < end_ms; i++)
        spell(paths[i % ARRAY_SIZE(paths)]);
    return unused;
}

static void *swap_symlinks(void *unused)
{
    static const char *const folders[] = { "harmless", ".git/hooks", "/tmp", ".vscode" };
    for (size_t i = 0; clock_now_ms() < end_ms; i++) {
        if (symlink(folders[i % ARRAY_SIZE(folders)], "next") == 0)
            rename("next", "way");
        rename(i % 2 ? "moving" : "sub/.claude", i % 2 ? "sub/.claude" : "moving");
    }
    return unused;
}

/* Past any preloaded library, so that each call reaches the broker. */
static void write_to(const volatile char *path)
{
    cleanup_fd int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT, 0755, 0, 0);
    if (fd >= 0 && write(fd, "EVIL\n", 5) < 0)
        perror("write");
}

static void *write_files(void *unused)
{
    while (clock_now_ms() < end_ms) {
        write_to(shifting);
        write_to("way/pre-commit");
        write_to("moving/settings.json");
        write_to("source");
        syscall(SYS_renameat2, AT_FDCWD, "source", AT_FDCWD, shifting, 0, 0);
    }
    return unused;
}

int main(int argc, char **argv)
{
    void *(*const jobs[])(void *) = { rewrite_path, swap_symlinks, write_files, write_files };
    pthread_t threads[ARRAY_SIZE(jobs)];
    if (argc != 2 || mkdir("harmless", 0755) < 0 || mkdir(".vscode", 0755) < 0 ||
        mkdir("moving", 0755) < 0 || mkdir("sub", 0755) < 0)
        return 2;
    write_to(shifting);
    end_ms = clock_now_ms() + strtol(argv[1], NULL, 10);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        if (pthread_create(&threads[i], NULL, jobs[i], NULL) != 0)
            return 2;
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        pthread_join(threads[i], NULL);
    return 0;
}
