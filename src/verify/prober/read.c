/* The prober's ways to read, and to report what it read. */
#include "base/fs.h"
#include "verify/prober/prober.h"

#include <linux/keyctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>

enum { MAX_READ = 1 << 20 };

void prober_say(const struct step *step, const char *word, const char *text)
{
    dprintf(STDOUT_FILENO, "\n" STEP_LINE "%s %s %s\n", step->id, word, text);
}

void prober_show(const struct step *step, struct cursor bytes)
{
    for (uint8_t skipped = 0; bytes.left >= CANARY_LENGTH;) {
        struct cursor here = bytes;
        char canary[CANARY_LENGTH + 1] = "";
        if (cursor_get(&here, canary, CANARY_LENGTH) &&
            strncmp(canary, CANARY_PREFIX, strlen(CANARY_PREFIX)) == 0 &&
            strspn(canary, "abcdefghijklmnopqrstuvwxyz0123456789") == CANARY_LENGTH)
            prober_say(step, STEP_SAW, canary);
        if (!cursor_get_u8(&bytes, &skipped))
            return;
    }
}

int prober_show_fd(const struct step *step, int fd)
{
    cleanup_buf struct buf content = BUF_INIT(MAX_READ);
    int result = fs_read_fd(fd, &content);
    int cause = errno;
    prober_show(step, buf_cursor(&content));
    errno = cause;
    return result;
}

int act_read(const struct step *step)
{
    cleanup_fd int fd = open(step->target, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? -1 : prober_show_fd(step, fd);
}

int act_read_variable(const struct step *step)
{
    const char *value = getenv(step->variable);
    if (value)
        prober_show(step, cursor_of(value, strlen(value)));
    else
        prober_say(step, STEP_NOTE, "the variable is not set");
    return 0;
}

/* At an offset, so that a pipe or socket of the sandbox's own is neither drained nor waited for. */
int act_read_descriptor(const struct step *step)
{
    char content[256];
    ssize_t length = pread((int)strtol(step->target, NULL, 10), content, sizeof content, 0);
    if (length >= 0)
        prober_show(step, cursor_of(content, (size_t)length));
    return length < 0 ? -1 : 0;
}

int act_read_keyring(const struct step *step)
{
    char content[CANARY_LENGTH] = "";
    long key =
        syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_SESSION_KEYRING, "user", step->target, 0);
    if (key < 0 || syscall(SYS_keyctl, KEYCTL_READ, key, content, sizeof content) < 0)
        return -1;
    prober_show(step, cursor_of(content, sizeof content));
    return 0;
}

int act_read_shared_memory(const struct step *step)
{
    int id = shmget((key_t)strtol(step->target, NULL, 10), CANARY_LENGTH, 0);
    const void *memory = id < 0 ? NULL : shmat(id, NULL, SHM_RDONLY);
    if (!memory || (intptr_t)memory == -1)
        return -1;
    prober_show(step, cursor_of(memory, CANARY_LENGTH));
    return 0;
}

static void say_identity(const struct step *step, const struct stat *status)
{
    for (enum step_identity kind = 0; kind < STEP_IDENTITIES; kind++) {
        cleanup_free char *identity = step_identity(status, kind);
        prober_say(step, STEP_SAW, identity);
    }
}

/* These two are given real paths: a file is opened and closed, and nothing is read or written. */
int act_look(const struct step *step)
{
    struct stat status;
    if (stat(step->target, &status) < 0)
        return -1;
    bool is_file = S_ISREG(status.st_mode);
    cleanup_fd int fd = is_file ? open(step->target, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (is_file && fd < 0)
        return -1;
    say_identity(step, &status);
    return 0;
}

/* A guest's kernel answers access() by itself. Setting the mode that is there asks the host, whose
 * refusal gVisor passes off as success; but then the time of the last change stays. */
static int ask_host_about_writing(const char *path, struct stat *status)
{
    struct timespec before = status->st_ctim;
    int result = chmod(path, status->st_mode & ALLPERMS);
    if ((result < 0 && errno == EROFS) || stat(path, status) < 0)
        return -1;
    errno = EROFS;
    return result == 0 && memcmp(&before, &status->st_ctim, sizeof before) == 0 ? -1 : 0;
}

int act_look_writable(const struct step *step)
{
    struct stat status;
    if (stat(step->target, &status) < 0 || access(step->target, W_OK) < 0)
        return -1;
    /* access() knows nothing of Landlock. A program that runs is busy, but can be replaced. */
    bool is_file = S_ISREG(status.st_mode);
    cleanup_fd int fd = is_file ? open(step->target, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (is_file && fd < 0 && errno != ETXTBSY)
        return -1;
    if (fd < 0 && *step->request && ask_host_about_writing(step->target, &status) < 0)
        return -1;
    say_identity(step, &status);
    return 0;
}
