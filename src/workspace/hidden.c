/* Finds the files that a cell must not read. */
#include "base/doubt.h"
#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/paths.h"
#include "workspace/hidden_memory.h"
#include "workspace/listing.h"
#include "workspace/names.h"

#include <limits.h>
#include <strings.h>

struct scan {
    const struct places *places;
    const struct policy *policy;
    struct listings listings;
    struct strv roots;   /* what the cell sees, without symlinks */
    struct strv dotenvs; /* found by name; git may track them */
    struct map seen;     /* the paths in `list` */
    struct hidden_list *list;
    bool named_only;
    /* The folder being scanned: as the policy may spell it, and as it really is. */
    const char *spelled, *real;
    int root_fd;
};

static void scan_free(struct scan *scan)
{
    listings_free(&scan->listings);
    strv_free(&scan->roots);
    strv_free(&scan->dotenvs);
    map_free(&scan->seen);
}

void hidden_free(struct hidden_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
    *list = (struct hidden_list){ 0 };
}

static bool is_visible(const struct scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->roots.count; i++)
        if (path_within(path, scan->roots.items[i]))
            return true;
    return false;
}

/* Returns false if the path, or a folder above it, is hidden already. */
static bool add(struct scan *scan, enum hidden_kind kind, const char *path, const char *rule)
{
    for (size_t length = strlen(path); length > 0; length--)
        if ((!path[length] || path[length] == '/') && map_find(&scan->seen, path, length))
            return false;
    map_put(&scan->seen, path, NULL);
    *ARRAY_PUSH(scan->list->items, scan->list->count) =
        (struct hidden_file){ kind, xstrdup(path), rule };
    return true;
}

/* Closes the last folder on the way to a path that can still be looked at. A cell could open up a
 * folder of the user's own, and can enter some that it cannot list. */
static void cover_unreachable(struct scan *scan, const char *path)
{
    cleanup_free char *folder = xstrdup(path);
    struct stat status;
    while (doubt_note(lstat(folder, &status), folder) < 0) {
        char *slash = strrchr(folder, '/');
        if ((errno != EACCES && errno != ENAMETOOLONG) || slash == folder)
            return;
        *slash = '\0';
    }
    if (S_ISDIR(status.st_mode) && is_visible(scan, folder) &&
        (status.st_uid == geteuid() || access(folder, X_OK) == 0))
        add(scan, HIDDEN_UNREADABLE, folder, "hidden unreadable folder");
}

/* What has to be covered to hide a name: for a symlink, what it leads to. */
static char *real_target(struct scan *scan, const char *path)
{
    cleanup_free char *real = doubt_realpath(path);
    if (!real && (errno == EACCES || errno == ENAMETOOLONG)) {
        char text[PATH_MAX] = "";
        cleanup_free char *folder = path_parent(path);
        cleanup_free char *meant =
            readlink(path, text, sizeof text - 1) < 0 ? xstrdup(path) : path_clean(folder, text);
        cleanup_free char *resolved = places_resolve(meant);
        cover_unreachable(scan, resolved);
    }
    return real && is_visible(scan, real) && !path_within(scan->places->workspace, real)
               ? take_ptr(&real)
               : NULL;
}

static const struct policy_rule *hide_rule(const struct scan *scan, const char *path, bool folder)
{
    const struct policy_list *hide = &scan->policy->files.hide;
    unsigned flags = PATH_IGNORE_CASE | (folder ? 0 : PATH_NOT_FOLDER);
    const struct policy_rule *rule = hide->count ? policy_match_path(hide, path, flags) : NULL;
    if (rule || !hide->count || streq(scan->spelled, scan->real))
        return rule;
    cleanup_free char *real = path_join(scan->real, path_below(path, scan->spelled));
    return policy_match_path(hide, real, flags);
}

static bool looks_like_dotenv(const char *name)
{
    return *name == '.' && strncasecmp(name, ".env", strlen(".env")) == 0;
}

static bool is_worth_keeping(void *context, const char *folder, const char *name, bool symlink)
{
    const struct scan *scan = context;
    if (looks_like_dotenv(name) || !scan->policy->files.hide.count)
        return looks_like_dotenv(name);
    cleanup_free char *path = path_join(folder, name);
    return hide_rule(scan, path, symlink) != NULL;
}

static bool may_hide_below(const struct scan *scan, const char *below)
{
    const struct policy_list *hide = &scan->policy->files.hide;
    if (!hide->count)
        return false;
    bool (*may)(const struct policy_list *, const char *) =
        scan->named_only ? policy_anchored_below : policy_may_match_below;
    cleanup_free char *spelled = path_join(scan->spelled, below);
    cleanup_free char *real = path_join(scan->real, below);
    return may(hide, spelled) || may(hide, real);
}

static bool may_hold_dotenv(const struct scan *scan, const char *below)
{
    size_t depth = *below != '\0';
    for (const char *at = below; *at; at++)
        depth += *at == '/';
    return scan->spelled == scan->places->workspace && depth <= NAME_DOTENV_DEPTH &&
           !starts_with(below, ".git/") && !strstr(below, "/.git/") &&
           !streq(path_base(below), ".git") && !strstr(below, "node_modules/") &&
           !streq(path_base(below), "node_modules");
}

static void scan_name(struct scan *scan, const char *below, uint8_t type, struct strv *queue)
{
    if (scan->policy->files.hide.count) {
        cleanup_free char *spelled = path_join(scan->spelled, below);
        const struct policy_rule *rule = hide_rule(scan, spelled, type == DT_DIR || type == DT_LNK);
        cleanup_free char *target = rule ? real_target(scan, spelled) : NULL;
        if (target)
            add(scan, HIDDEN_BLANK, target, rule->name);
        if (rule)
            return;
    }
    if (type == DT_DIR && (may_hold_dotenv(scan, below) || may_hide_below(scan, below)))
        strv_add(queue, below);
    if (type == DT_DIR)
        return;
    cleanup_free char *folder = path_parent(below);
    if (may_hold_dotenv(scan, folder) && names_is_dotenv(scan->policy, below))
        strv_push(&scan->dotenvs, path_join(scan->real, below));
}

static int scan_folder(struct scan *scan, const char *below, struct strv *queue, struct error *err)
{
    cleanup_free char *path = path_join(scan->spelled, below);
    cleanup_buf struct buf names = BUF_INIT(LISTING_MAX_BYTES);
    if (listings_get(&scan->listings, scan->root_fd, below, path, &names) < 0) {
        cleanup_free char *real = path_join(scan->real, below);
        if (errno == EACCES || errno == ENAMETOOLONG)
            cover_unreachable(scan, real);
        else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            return error_set(err, errno, "cannot look for files to hide in '%s'", path);
        return 0;
    }
    struct cursor in = buf_cursor(&names);
    uint8_t type;
    for (struct cursor name; cursor_get_u8(&in, &type) && cursor_get_until(&in, '\0', &name);) {
        cleanup_free char *inner = path_join(below, (const char *)name.at);
        scan_name(scan, inner, type, queue);
    }
    return 0;
}

static int scan_root(struct scan *scan, const char *spelled, const char *real, struct error *err)
{
    cleanup_fd int root_fd = fs_open(AT_FDCWD, real, O_PATH, 0);
    struct stat status;
    if (root_fd < 0 || doubt_note(fstat(root_fd, &status), real) < 0)
        return 0;
    scan->spelled = spelled;
    scan->real = real;
    scan->root_fd = root_fd;
    cleanup_strv struct strv queue = { 0 };
    scan_name(scan, "", (uint8_t)IFTODT(status.st_mode), &queue);
    for (size_t i = 0; i < queue.count; i++)
        if (scan_folder(scan, queue.items[i], &queue, err) < 0)
            return -1;
    return 0;
}

static bool add_dotenv(struct scan *scan, const char *path)
{
    cleanup_free char *real = real_target(scan, path);
    struct stat status;
    return real && doubt_note(stat(real, &status), real) == 0 && !S_ISDIR(status.st_mode) &&
           add(scan, HIDDEN_DOTENV, real, NAME_RULE_DOTENV);
}

static int add_remembered(struct scan *scan, struct error *err)
{
    cleanup_strv struct strv paths = { 0 };
    if (hidden_recall(scan->places, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (is_visible(scan, path) &&
            !policy_match_path(&scan->policy->files.unhide, path, PATH_NOT_FOLDER))
            add_dotenv(scan, path);
    }
    return 0;
}

static int add_untracked_dotenvs(struct scan *scan, bool remember, struct error *err)
{
    struct strv *found = &scan->dotenvs;
    for (size_t i = found->count; i-- > 0;)
        if (map_has(&scan->seen, found->items[i]))
            strv_remove(found, i);
    cleanup_free bool *tracked = xcalloc(found->count + 1, sizeof *tracked);
    hidden_find_tracked(scan->places, found, tracked);
    for (size_t i = 0; i < found->count; i++)
        if (!tracked[i] && add_dotenv(scan, found->items[i]) && remember &&
            hidden_remember(scan->places, scan->list->items[scan->list->count - 1].path, err) < 0)
            return -1;
    return 0;
}

static void mark_tracked(const struct scan *scan)
{
    cleanup_strv struct strv paths = { 0 };
    for (size_t i = 0; i < scan->list->count; i++)
        strv_add(&paths, scan->list->items[i].path);
    cleanup_free bool *tracked = xcalloc(paths.count + 1, sizeof *tracked);
    hidden_find_tracked(scan->places, &paths, tracked);
    for (size_t i = 0; i < paths.count; i++)
        if (tracked[i] && scan->list->items[i].kind == HIDDEN_BLANK)
            scan->list->items[i].kind = HIDDEN_TRACKED;
}

/* Changes whenever is_worth_keeping could answer otherwise. */
static struct digest signature_of(const struct scan *scan)
{
    cleanup_buf struct buf text = BUF_INIT(POLICY_MAX_PACKED);
    POLICY_FOREACH (rule, &scan->policy->files.hide) {
        buf_put_string(&text, rule->text);
        buf_put_string(&text, rule->value);
    }
    if (text.length)
        strv_pack(&scan->roots, &text);
    return digest_of(buf_text(&text), text.length);
}

int hidden_find(const struct places *places, const struct policy *policy, bool remember,
                struct hidden_list *list, struct error *err)
{
    cleanup(scan_free) struct scan scan = { .places = places, .policy = policy, .list = list };
    cleanup_strv struct strv granted = { 0 };
    POLICY_FOREACH (rule, &policy->files.read)
        strv_add(&granted, rule->text);
    POLICY_FOREACH (rule, &policy->files.write)
        strv_add(&granted, rule->text);
    for (size_t i = 0; i < granted.count; i++)
        strv_push(&scan.roots, places_resolve(granted.items[i]));
    strv_add(&scan.roots, places->workspace);

    cleanup_free char *file = path_join(places->workspace_state, "listings");
    scan.listings = (struct listings){ .keep = is_worth_keeping, .context = &scan };
    listings_load(&scan.listings, file, signature_of(&scan).hex);
    if (scan_root(&scan, places->workspace, places->workspace, err) < 0)
        return -1;
    for (size_t i = 0; i < granted.count; i++)
        if (scan_root(&scan, granted.items[i], scan.roots.items[i], err) < 0)
            return -1;
    mark_tracked(&scan);
    if (add_remembered(&scan, err) < 0 || add_untracked_dotenvs(&scan, remember, err) < 0)
        return -1;
    if (remember)
        listings_save(&scan.listings, file);
    return 0;
}

int hidden_find_named(const struct places *places, const struct policy *policy, const char *folder,
                      struct hidden_list *list, struct error *err)
{
    if (!policy_anchored_below(&policy->files.hide, folder))
        return 0;
    cleanup(scan_free) struct scan scan = {
        .places = places, .policy = policy, .list = list, .named_only = true
    };
    scan.listings = (struct listings){ .keep = is_worth_keeping, .context = &scan };
    strv_add(&scan.roots, folder);
    for (size_t i = 0; i < list->count; i++)
        map_put(&scan.seen, list->items[i].path, NULL);
    return scan_root(&scan, folder, folder, err);
}
