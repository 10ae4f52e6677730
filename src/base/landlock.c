/* Builds a Landlock domain from whatever the running kernel offers. */
#include "base/landlock.h"

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Newer than the oldest headers that riegel builds with. */
#define ACCESS_REFER (1ULL << 13)    /* ABI 2 */
#define ACCESS_TRUNCATE (1ULL << 14) /* ABI 3 */
#define SCOPE_SOCKETS_AND_SIGNALS 3  /* ABI 6 */

#define ACCESS_ABI_2 ((ACCESS_REFER << 1) - 1)
#define ACCESS_READ \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_ON_FILES \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | \
     ACCESS_TRUNCATE)

static int call(long number, long first, long second, long third)
{
    return (int)syscall(number, first, second, third, 0L, 0L, LANDLOCK_KNOWS_BROKER);
}

int landlock_abi(void)
{
    return call(SYS_landlock_create_ruleset, 0, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int landlock_begin(struct landlock *domain, bool scoped, struct error *err)
{
    int abi = landlock_abi();
    if (abi < 0 && errno == EOPNOTSUPP) {
        error_set(err, 0, "Landlock is switched off in this kernel");
        return error_hint(err, "add 'landlock' to the lsm= list on the kernel command line");
    }
    if (abi < LANDLOCK_OLDEST_ABI) {
        error_set(err, abi < 0 ? errno : 0, "Landlock version %d or later is not available",
                  LANDLOCK_OLDEST_ABI);
        return error_hint(err, "riegel needs Linux 5.19 or later; 'riegel doctor' has details");
    }
    struct {
        uint64_t files, network, scoped;
    } attributes = {
        .files = ACCESS_ABI_2 | (abi >= 3 ? ACCESS_TRUNCATE : 0),
        .scoped = scoped && abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0,
    };
    domain->handled = attributes.files;
    domain->fd = call(SYS_landlock_create_ruleset, (long)&attributes, sizeof attributes, 0);
    return domain->fd < 0 ? error_set(err, errno, "cannot make a Landlock ruleset") : 0;
}

int landlock_allow(struct landlock *domain, int fd, unsigned grants, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_set(err, errno, "cannot add a Landlock rule");
    uint64_t access = (grants & LANDLOCK_READ ? ACCESS_READ : 0) |
                      (grants & LANDLOCK_WRITE ? domain->handled & ~(uint64_t)ACCESS_READ : 0);
    struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? access : access & ACCESS_ON_FILES,
        .parent_fd = fd,
    };
    if (call(SYS_landlock_add_rule, domain->fd, LANDLOCK_RULE_PATH_BENEATH, (long)&rule) < 0)
        return error_set(err, errno, "cannot add a Landlock rule");
    return 0;
}

int landlock_enter(struct landlock *domain, struct error *err)
{
    cleanup_fd int fd = take_fd(&domain->fd);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        call(SYS_landlock_restrict_self, fd, 0, 0) < 0)
        return error_set(err, errno, "cannot enter the Landlock domain");
    return 0;
}
