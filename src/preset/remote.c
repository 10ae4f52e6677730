/* Remembers which repository is "this one". */
#include "preset/remote.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "git/layout.h"
#include "policy/url.h"

#include <ctype.h>

#define RECORD "origin.json"

enum { RECORD_VERSION = 1, GIT_FILE_MAX = 1 << 20, LONGEST_NAME = 400 };

void remote_free(struct remote *remote)
{
    free(take_ptr(&remote->name));
    free(take_ptr(&remote->branch));
}

/* The name ends up in patterns, so it may hold no wildcard. */
static char *name_of(const char *text)
{
    cleanup_free char *copy = xstrdup(text);
    char *colon = strchr(copy, ':');
    if (colon && !strstr(copy, "://"))
        *colon = '/'; /* git@host:owner/repository */
    struct error ignored;
    cleanup_url struct url url = { 0 };
    if (!colon || url_parse(&url, copy, &ignored) < 0)
        return NULL;
    char *path = url.path + strspn(url.path, "/");
    path[strlen(path) - ends_with(path, "/")] = '\0';
    path[strlen(path) - (ends_with(path, ".git") ? strlen(".git") : 0)] = '\0';
    for (const char *at = path; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_./", *at))
            return NULL;
    return *path && strlen(path) < LONGEST_NAME ? xasprintf("%s/%s", url.host, path) : NULL;
}

/* Of several, git fetches from the first. An empty one drops those before it. */
static const char *origin_url(const struct git_config *config)
{
    const char *url = NULL;
    for (const struct git_setting *at = config->items;
         at != ARRAY_END(config->items, config->count); at++)
        if (streq(at->key, "remote.origin.url") && at->value && (!url || !*at->value))
            url = *at->value ? at->value : NULL;
    return url;
}

void remote_read(const struct places *places, struct remote *remote)
{
    static const char prefix[] = "ref: refs/remotes/origin/";
    const char *git_dir = places->git_common_dir;
    cleanup_free char *path = git_dir ? path_join(git_dir, "config") : NULL;
    cleanup_buf struct buf text = BUF_INIT(GIT_FILE_MAX);
    cleanup_git_config struct git_config config = { 0 };
    if (!path || fs_read(AT_FDCWD, path, &text) < 0 ||
        !git_config_parse(buf_cursor(&text), &config))
        return;
    const char *url = origin_url(&config);
    remote->name = url ? name_of(url) : NULL;
    cleanup_free char *head =
        remote->name ? git_layout_read_ref(git_dir, "refs/remotes/origin/HEAD") : NULL;
    if (head && starts_with(head, prefix) && head[strlen(prefix)] &&
        strlen(head) < sizeof prefix + LONGEST_NAME)
        remote->branch = text_escape(head + strlen(prefix));
}

/* A cell in a folder above may have made the whole repository. */
static void read_first_sight(const struct places *places, struct remote *remote)
{
    cleanup_free char *parent = path_parent(places->workspace);
    if (!taint_at(places, parent))
        remote_read(places, remote);
}

static char *copy_of(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text ? xstrdup(text) : NULL;
}

/* Returns 0 if nothing was written down. */
static int read_record(const struct places *places, struct remote *remote, struct error *err)
{
    cleanup_free char *path = path_join(places->repository_state, RECORD);
    cleanup_json json_t *record = jsonc_read(path, 0, err);
    if (!record)
        return err->code == ENOENT ? 0 : -1;
    json_int_t version = json_integer_value(json_object_get(record, "version"));
    if (places_check_format(err, path, version, RECORD_VERSION) < 0)
        return error_hint(err, "update riegel, or run 'riegel policy trust' to write it anew");
    remote->name = copy_of(record, "origin");
    remote->branch = copy_of(record, "branch");
    return 1;
}

static int write_record(const struct places *places, const struct remote *remote, struct error *err)
{
    cleanup_json json_t *record = json_pack("{si ss? ss?}", "version", RECORD_VERSION, "origin",
                                            remote->name, "branch", remote->branch);
    cleanup_free char *text = json_dumps(record, 0);
    cleanup_fd int folder_fd = places_make_state(places->repository_state, err);
    if (folder_fd < 0)
        return -1;
    if (fs_replace(folder_fd, RECORD, text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", places->repository_state);
    return 0;
}

int remote_recall(const struct places *places, struct remote *remote, struct error *err)
{
    struct error problem = { 0 };
    int found = read_record(places, remote, &problem);
    if (found == 0)
        read_first_sight(places, remote);
    if (found < 0)
        *err = problem;
    return found < 0 ? -1 : 0;
}

int remote_note(const struct places *places, struct error *err)
{
    cleanup_free char *path = path_join(places->repository_state, RECORD);
    if (access(path, F_OK) == 0)
        return 0;
    cleanup_remote struct remote remote = { 0 };
    read_first_sight(places, &remote);
    return write_record(places, &remote, err);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? streq(a, b) : a == b;
}

int remote_accept(const struct places *places, struct remote *remote, struct error *err)
{
    cleanup_remote struct remote old = { 0 };
    struct error ignored;
    (void)read_record(places, &old, &ignored);
    remote_read(places, remote);
    if (!remote->name ||
        (same_text(old.name, remote->name) && same_text(old.branch, remote->branch)))
        return 0;
    return write_record(places, remote, err) < 0 ? -1 : 1;
}
