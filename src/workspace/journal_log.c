/* Appends to the journal's log, and reads it back. */
#include "workspace/journal_log.h"

#include "base/fs.h"
#include "base/places.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* The header is the magic, a u64 format, and a u64 time. An entry is an outcome and a blob. */
static const char magic[16] = "riegel journal\n";

enum {
    HEADER_TIME_AT = sizeof magic + 8,
    HEADER_SIZE = HEADER_TIME_AT + 8,
    ENTRY_HEAD = 1 + 4,
    SMALLEST_PAGE = 4096,
    WINDOW_STEP = 64 * 1024, /* a multiple of every page size */
};

static void *map_shared(int fd, uint64_t offset, size_t size)
{
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* After a crash, the run's last writes must be told from the user's next ones, which takes the time
 * of death. The kernel supplies it: it marks the robust mutexes of a dying thread, and that store
 * into a page that is not mapped updates the file's time. Without it there is only log_touch. */
static void start_pulse(struct log_writer *log, int dir_fd)
{
    static const pthread_mutex_t blank;
    cleanup_fd int fd = openat(dir_fd, "pulse", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || fs_write_fd(fd, &blank, sizeof blank) < 0)
        return;
    log->pulse = map_shared(fd, 0, sizeof blank);
    if (!log->pulse)
        return;
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(log->pulse, &kind);
    pthread_mutex_lock(log->pulse);
    madvise(log->pulse, sizeof blank, MADV_DONTNEED);
}

static int create(struct log_writer *log, int dir_fd)
{
    cleanup_buf struct buf header = BUF_INIT(HEADER_SIZE);
    buf_put(&header, magic, sizeof magic);
    buf_put_u64(&header, JOURNAL_FORMAT);
    buf_put_u64(&header, 0);
    struct flock whole = { .l_type = F_WRLCK };
    cleanup_fd int fd = openat(dir_fd, "log", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    /* The broker works under its callers' umasks. */
    if (fchmod(fd, 0600) == 0 && fcntl(fd, F_OFD_SETLKW, &whole) == 0 &&
        fs_write_fd(fd, header.data, header.length) == 0)
        log->header = map_shared(fd, 0, HEADER_SIZE);
    if (!log->header) {
        int cause = errno;
        unlinkat(dir_fd, "log", 0);
        errno = cause;
        return -1;
    }
    log->fd = take_fd(&fd);
    log->end = HEADER_SIZE;
    start_pulse(log, dir_fd);
    return 0;
}

/* Writes real zeros first, so that a full disk is an error here and not a SIGBUS later. */
static int move_window(struct log_writer *log, size_t needed)
{
    static char zeros[WINDOW_STEP];
    uint64_t start = log->end / WINDOW_STEP * WINDOW_STEP;
    uint64_t end = (log->end + needed) / WINDOW_STEP * WINDOW_STEP + WINDOW_STEP;
    for (uint64_t at = log->end; at < end;) {
        ssize_t wrote = pwrite(log->fd, zeros, WINDOW_STEP - at % WINDOW_STEP, (off_t)at);
        if (wrote < 0)
            return -1;
        at += (uint64_t)wrote;
    }
    uint8_t *window = map_shared(log->fd, start, end - start);
    if (!window)
        return -1;
    if (log->window)
        munmap(log->window, log->window_end - log->window_start);
    log->window = window;
    log->window_start = start;
    log->window_end = end;
    return 0;
}

void log_settle(struct log_writer *log, enum log_outcome outcome)
{
    __atomic_store_n(log->latest, (uint8_t)outcome, __ATOMIC_RELEASE);
    log_touch(log);
}

int log_append(struct log_writer *log, int dir_fd, const struct buf *entry)
{
    size_t needed = ENTRY_HEAD + entry->length;
    if (entry->overflow) {
        errno = EFBIG;
        return -1;
    }
    if ((log->fd < 0 && create(log, dir_fd) < 0) ||
        (log->end + needed > log->window_end && move_window(log, needed) < 0))
        return -1;
    log->latest = log->window + (log->end - log->window_start);
    memcpy(log->latest + 1, &(uint32_t){ htobe32((uint32_t)entry->length) }, sizeof(uint32_t));
    log_amend(log, entry);
    log_settle(log, LOG_BEGUN);
    log->end += needed;
    return 0;
}

void log_amend(struct log_writer *log, const struct buf *start)
{
    memcpy(log->latest + ENTRY_HEAD, start->data, start->length);
}

void log_touch(struct log_writer *log)
{
    uint64_t now = htobe64((uint64_t)file_clock_ns(CLOCK_REALTIME));
    if (log->header)
        memcpy(log->header + HEADER_TIME_AT, &now, sizeof now);
}

void log_close(struct log_writer *log)
{
    if (log->pulse) {
        pthread_mutex_unlock(log->pulse);
        munmap(log->pulse, sizeof(pthread_mutex_t));
    }
    if (log->window)
        munmap(log->window, log->window_end - log->window_start);
    if (log->header)
        munmap(log->header, HEADER_SIZE);
    close_fd(&log->fd);
    *log = (struct log_writer){ .fd = -1 };
}

static int read_header(struct log_reader *log, int dir_fd, struct error *err)
{
    char found[sizeof magic];
    uint64_t format;
    if (!cursor_get(&log->rest, found, sizeof found) || memcmp(found, magic, sizeof magic) != 0 ||
        !cursor_get_u64(&log->rest, &format) ||
        !cursor_get_u64(&log->rest, (uint64_t *)&log->last_alive_ns))
        return error_set(err, 0, "the journal is damaged");
    if (places_check_format(err, "the journal", (long long)(format & INT64_MAX), JOURNAL_FORMAT) <
        0)
        return -1;
    struct file_state pulse;
    if (file_state_read(dir_fd, "pulse", &pulse) == 0 && pulse.changed_ns > log->last_alive_ns)
        log->last_alive_ns = pulse.changed_ns;
    return 1;
}

int log_reader_open(struct log_reader *log, int dir_fd, bool wait, struct error *err)
{
    struct flock whole = { .l_type = F_WRLCK };
    struct stat status;
    *log = (struct log_reader){ .fd = fs_open(dir_fd, "log", O_RDWR, 0) };
    if (log->fd < 0 && errno == ENOENT)
        return 0;
    if (log->fd < 0 || (wait && TEMP_FAILURE_RETRY(fcntl(log->fd, F_OFD_SETLKW, &whole)) < 0) ||
        fstat(log->fd, &status) < 0)
        return error_set(err, errno, "cannot open the journal");
    if (status.st_size < HEADER_SIZE)
        return 0;
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, log->fd, 0);
    if (mapping == MAP_FAILED)
        return error_set(err, errno, "cannot read the journal");
    log->mapping = mapping;
    log->size = (size_t)status.st_size;
    log->rest = cursor_of(mapping, log->size);
    return read_header(log, dir_fd, err);
}

/* After a power cut, a page of the log may hold the zeros that it was made of. */
static bool is_torn(const struct log_reader *log, struct cursor body)
{
    static const uint8_t zeros[SMALLEST_PAGE];
    size_t start = (size_t)(body.at - (const uint8_t *)log->mapping);
    for (size_t at = (start + sizeof zeros - 1) / sizeof zeros * sizeof zeros;
         at <= start + body.left && at + sizeof zeros <= log->size; at += sizeof zeros)
        if (memcmp((const uint8_t *)log->mapping + at, zeros, sizeof zeros) == 0)
            return true;
    return false;
}

int log_reader_next(struct log_reader *log, struct journal_entry_copy *copy)
{
    for (;;) {
        uint8_t outcome;
        struct cursor body;
        if (!cursor_get_u8(&log->rest, &outcome) || outcome == LOG_UNWRITTEN)
            return 0;
        if (outcome > LOG_FAILED || !cursor_get_blob(&log->rest, &body))
            return -1;
        if (outcome == LOG_FAILED)
            continue;
        struct cursor in = body;
        bool read = journal_entry_unpack(copy, &in);
        if ((!read || in.left) && is_torn(log, body))
            return 0;
        return read ? outcome : -1;
    }
}

void log_reader_close(struct log_reader *log)
{
    if (log->mapping)
        munmap(log->mapping, log->size);
    log->mapping = NULL;
    close_fd(&log->fd);
}
