/* Counts the repeats of commands that no rule is about. */
#include "steer/exec/tally.h"

#include "base/text.h"

#include <sys/mman.h>

enum { TALLY_BYTES = TALLY_ROWS * sizeof(struct tally_row) };

int tally_create(struct error *err)
{
    cleanup_fd int fd = memfd_create("gate-tally", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, TALLY_BYTES) < 0)
        return error_set(err, errno, "cannot make the command gate's counters");
    return take_fd(&fd);
}

int tally_open(struct tally *tally, int fd, struct error *err)
{
    void *rows = mmap(NULL, TALLY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (rows == MAP_FAILED || madvise(rows, TALLY_BYTES, MADV_DONTFORK) < 0)
        return error_set(err, errno, "cannot map its counters");
    tally->rows = rows;
    return 0;
}

bool tally_count(struct tally *tally, const char *program, const char *rule)
{
    struct tally_row key = { 0 };
    if (!tally->rows || !text_copy(key.program, TALLY_TEXT, program) ||
        !text_copy(key.rule, TALLY_TEXT, rule))
        return false;
    const struct map_entry *entry = map_find(&tally->index, &key, sizeof key);
    if (entry) {
        ((struct tally_row *)entry->value)->repeats++;
    } else if (tally->index.count < TALLY_ROWS) {
        struct tally_row *row = &tally->rows[tally->index.count];
        *row = key;
        map_insert(&tally->index, &key, sizeof key)->value = row;
    }
    return entry != NULL;
}
