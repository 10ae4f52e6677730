/* Reads a login on the host, and writes a renewed one back under the agent's own lock. */
#include "agent/login.h"

#include "agent/document.h"
#include "agent/userfile.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "policy/net.h"

#include <stdio.h>
#include <sys/file.h>
#include <time.h>

enum { LOCK_ABANDONED_S = 30 };

struct agent_login *agent_login_new(const char *agent, const char *name, const char *origin,
                                    const struct login_format *format)
{
    struct agent_login *login = xcalloc(1, sizeof *login);
    login->agent = agent;
    login->name = xstrdup(name);
    login->origin = xstrdup(origin);
    login->format = format;
    return login;
}

void agent_login_free(struct agent_login *login)
{
    if (!login)
        return;
    free(login->name);
    free(login->origin);
    free(login->token);
    free(login->placeholder);
    strv_free(&login->hosts);
    strv_free(&login->paths);
    free(login);
}

bool agent_login_confine(struct agent_login *login, const struct policy *policy)
{
    const struct policy_credential *credential = NULL;
    POLICY_FOREACH (rule, &policy->credentials)
        if (streq(rule->text, login->name) && rule->credential->source == CREDENTIAL_AGENT)
            credential = rule->credential;
    for (size_t i = login->hosts.count; credential && i-- > 0;) {
        const char *host = login->hosts.items[i];
        if (!strv_contains(&credential->hosts, host) &&
            !policy_credential_covers(credential, host, NULL)) {
            strv_remove(&login->hosts, i);
            strv_remove(&login->paths, i);
        }
    }
    return credential != NULL;
}

int login_hint(const struct agent_login *login, struct error *err)
{
    return error_hint(err, "log in with %s outside riegel, and start it again", login->agent);
}

json_t *login_read(const struct agent_login *login, const struct places *places, struct error *err)
{
    cleanup_userfile struct userfile file = { 0 };
    /* The parser's message could quote a token. */
    if (userfile_read(&file, places, login->origin, err) < 0)
        error_set(err, err->code, "cannot read the login in '%s'", login->origin);
    else if (file.tainted)
        error_set(err, 0, "a cell could have written '%s', so it is not used", login->origin);
    else if (!login->format->tokens(file.root).access)
        error_set(err, 0, "there is no login in '%s'", login->origin);
    else
        return take_ptr(&file.root);
    cleanup_free char *advice = file.tainted ? taint_advice(login->origin) : NULL;
    if (advice)
        error_hint(err, "%s", advice);
    else
        login_hint(login, err);
    return NULL;
}

static int take_flock(struct login_lock *lock, const struct agent_login *login, const char *folder)
{
    const char *name = login->format->lock_file;
    cleanup_free char *path = path_join(folder, name ? name : "");
    lock->lock_fd = open(path, O_CLOEXEC | (name ? O_RDWR | O_CREAT : O_RDONLY), 0600);
    if (lock->lock_fd >= 0 && flock(lock->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return 1;
    return errno == EWOULDBLOCK ? 0 : -1;
}

static int take_lock_folder(struct login_lock *lock, const char *name, const char *folder)
{
    cleanup_free char *path = path_join(folder, name);
    struct stat status;
    if (lstat(path, &status) == 0 && llabs(time(NULL) - status.st_mtime) > LOCK_ABANDONED_S)
        rmdir(path);
    if (mkdir(path, 0700) < 0)
        return errno == EEXIST ? 0 : -1;
    lock->folder = take_ptr(&path);
    return 1;
}

static int make_next_version(struct login_lock *lock, const struct agent_login *login,
                             const struct places *places)
{
    cleanup_free char *real = userfile_resolve(places, login->origin);
    const char *name;
    if (!real || (lock->dir_fd = fs_open_parent(AT_FDCWD, real, &name)) < 0)
        return -1;
    lock->file_name = xstrdup(name);
    lock->new_name = xasprintf("%s.riegel-new", name);
    unlinkat(lock->dir_fd, lock->new_name, 0);
    lock->new_fd = fs_open(lock->dir_fd, lock->new_name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (lock->new_fd < 0)
        return -1;
    /* A full disk should stop the refresh, not lose its result. */
    if (fallocate(lock->new_fd, FALLOC_FL_KEEP_SIZE, 0, 32 << 10) < 0 && errno != EOPNOTSUPP)
        return -1;
    return 1;
}

int login_lock_take(struct login_lock *lock, const struct agent_login *login,
                    const struct places *places, struct error *err)
{
    cleanup_free char *folder = path_parent(login->origin);
    int result = take_flock(lock, login, folder);
    if (result > 0 && login->format->lock_folder)
        result = take_lock_folder(lock, login->format->lock_folder, folder);
    if (result > 0)
        result = make_next_version(lock, login, places);
    if (result < 0) {
        error_set(err, errno, "cannot renew the login, since '%s' could not be saved",
                  login->origin);
        error_hint(err, "make its folder writable");
    }
    if (result <= 0)
        login_lock_release(lock);
    return result;
}

void login_lock_touch(const struct login_lock *lock)
{
    if (lock->folder)
        utimensat(AT_FDCWD, lock->folder, NULL, 0);
}

int login_lock_write(struct login_lock *lock, json_t *content, struct error *err)
{
    cleanup_free char *text = document_format(".json", content);
    if (fs_write_fd(lock->new_fd, text, strlen(text)) < 0 || fsync(lock->new_fd) < 0 ||
        renameat(lock->dir_fd, lock->new_name, lock->dir_fd, lock->file_name) < 0)
        return error_set(err, errno, "cannot save the renewed login in '%s'", lock->file_name);
    close_fd(&lock->new_fd);
    cleanup_fd int dir_fd = fs_open(lock->dir_fd, "", O_RDONLY | O_DIRECTORY, 0);
    fsync(dir_fd);
    return 0;
}

void login_lock_release(struct login_lock *lock)
{
    if (lock->new_fd >= 0)
        unlinkat(lock->dir_fd, lock->new_name, 0);
    if (lock->folder)
        rmdir(lock->folder);
    close_fd(&lock->new_fd);
    close_fd(&lock->dir_fd);
    close_fd(&lock->lock_fd);
    free(take_ptr(&lock->file_name));
    free(take_ptr(&lock->new_name));
    free(take_ptr(&lock->folder));
}
