/* Finds the names that are protected because of what is on the disk. */
#include "workspace/survey.h"

#include "base/doubt.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "git/layout.h"
#include "workspace/held.h"
#include "workspace/listing.h"

#include <limits.h>

enum { MAX_LINKS = 40, MAX_INCLUDES = 256 };

/* The symlinks and repositories that the latest launch found, each ended by a NUL. */
#define LEADS_FILE "leads"
#define LEADS_MAGIC "riegel leads 1\n"

struct survey {
    const struct places *places;
    struct names *names;
    struct strv symlinks, repositories;
    struct strv *existing;  /* if set, the walk lists the protected names instead */
    const struct map *only; /* if set, the ordinary folders that the walk enters */
    struct listings listings;
    size_t added;
};

static bool is_there(void *context, const char *path)
{
    (void)context;
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

static bool is_ours(const struct places *places, const char *path)
{
    return path_within(path, places->workspace) ||
           (places->git_common_dir && path_within(path, places->git_common_dir));
}

static bool holds_nothing_to_find(const struct name_verdict *verdict, const char *name)
{
    static const char *const bulk[] = { "objects", "refs", "logs", "lfs" };
    for (size_t i = 0; verdict->in_git && !verdict->guarded && i < ARRAY_SIZE(bulk); i++)
        if (streq(name, bulk[i]))
            return true;
    return verdict->in_dependencies || verdict->class == NAME_HIDDEN;
}

static bool is_of_interest(void *context, const char *folder, const char *name, bool symlink)
{
    (void)folder;
    const struct survey *survey = context;
    return survey->existing || symlink || streq(name, ".git") || streq(name, "config");
}

static bool is_on_route(const struct survey *survey, const struct name_verdict *verdict,
                        const char *folder)
{
    return !survey->only || verdict->guarded || verdict->in_git ||
           verdict->class != NAME_ORDINARY || map_has(survey->only, folder);
}

static void visit(struct survey *survey, const char *folder, const char *name, uint8_t type,
                  struct strv *queue)
{
    if (streq(name, ".git") || (streq(name, "config") && !strstr(folder, "/.git") &&
                                names_is_git_folder(survey->names, folder, NULL)))
        strv_add(&survey->repositories, folder);
    cleanup_free char *path = path_join(folder, name);
    enum name_kind kind = type == DT_LNK ? NAME_SYMLINK : NAME_FILE;
    kind = type == DT_DIR ? NAME_FOLDER : kind;
    struct name_verdict verdict = names_classify(survey->names, path, kind);
    bool is_hooks = verdict.guarded && streq(name, "hooks");
    if (survey->existing && verdict.class != NAME_HIDDEN &&
        (verdict.class != NAME_ORDINARY || is_hooks))
        strv_push(survey->existing, take_ptr(&path));
    else if (kind == NAME_SYMLINK)
        strv_push(&survey->symlinks, take_ptr(&path));
    else if (kind == NAME_FOLDER && !holds_nothing_to_find(&verdict, name) &&
             is_on_route(survey, &verdict, path))
        strv_push(queue, take_ptr(&path));
}

static int walk(struct survey *survey, struct error *err)
{
    const struct places *places = survey->places;
    cleanup_strv struct strv queue = { 0 };
    strv_add(&queue, places->workspace);
    if (places->git_common_dir && !path_within(places->git_common_dir, places->workspace))
        strv_add(&queue, places->git_common_dir);
    while (queue.count) {
        cleanup_free char *folder = xstrdup(queue.items[queue.count - 1]);
        strv_remove(&queue, queue.count - 1);
        cleanup_buf struct buf names = BUF_INIT(LISTING_MAX_BYTES);
        /* The broker lets no folder that holds a source of rules become unreadable or move. */
        if (listings_get(&survey->listings, AT_FDCWD, folder, folder, &names) < 0 &&
            errno != ENOENT && errno != EACCES && errno != ENOTDIR && errno != ELOOP &&
            errno != ENAMETOOLONG)
            return error_set(err, errno, "cannot look for protected names in '%s'", folder);
        struct cursor in = buf_cursor(&names);
        uint8_t type;
        for (struct cursor name; cursor_get_u8(&in, &type) && cursor_get_until(&in, '\0', &name);)
            visit(survey, folder, (const char *)name.at, type, &queue);
    }
    return 0;
}

struct finding {
    const char *source; /* the symlink or the config file */
    enum name_class class;
    const char *rule;
};

static void protect(struct survey *survey, const struct finding *finding, const char *path,
                    enum name_kind kind)
{
    struct name_verdict now = names_classify(survey->names, path, kind);
    /* A link to a folder above itself leads to a whole project, not to its settings. */
    if (!is_ours(survey->places, path) || path_within(finding->source, path) ||
        now.class >= finding->class)
        return;
    names_add(survey->names, path, finding->class, finding->rule);
    names_add_source(survey->names, finding->source);
    survey->added += names_classify(survey->names, path, kind).class > now.class;
}

/* Protects what an absolute path leads to, which need not exist, and each symlink on the way. */
static void protect_route(struct survey *survey, const struct finding *finding, const char *path)
{
    cleanup_free char *done = xstrdup("/");
    cleanup_free char *rest = xstrdup(path);
    int links = 0;
    for (char *at = rest, *name; (name = strsep(&at, "/")) && links <= MAX_LINKS;) {
        cleanup_free char *next = path_clean(done, name);
        char text[PATH_MAX] = "";
        if (doubt_note((int)readlink(next, text, sizeof text - 1), next) < 0) {
            free(done);
            done = take_ptr(&next);
            continue;
        }
        links++;
        protect(survey, finding, next, NAME_SYMLINK);
        at = xasprintf("%s/%s", text, at ? at : "");
        free(rest);
        rest = at;
        if (*text == '/')
            done[1] = '\0';
    }
    protect(survey, finding, done, NAME_FILE);
}

static void follow_symlink(struct survey *survey, const char *path)
{
    struct name_verdict verdict = names_classify(survey->names, path, NAME_FILE);
    if (verdict.class == NAME_ORDINARY && !verdict.in_git) {
        /* Such as .github, which is no protected name itself. */
        struct name_verdict lead = names_classify(survey->names, path, NAME_SYMLINK);
        verdict = lead.class == NAME_HELD ? lead : verdict;
    }
    /* A git folder behind a link is known by what it holds. */
    if (verdict.class == NAME_ORDINARY || verdict.class == NAME_HIDDEN ||
        verdict.git_file == GIT_FILE_POINTER)
        return;
    cleanup_free char *rule = xstrdup(verdict.rule);
    protect_route(survey, &(struct finding){ path, verdict.class, rule }, path);
}

static void protect_hooks(struct survey *survey, const char *config, const char *top,
                          const char *value)
{
    static const char hooks[] =
        "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit commit-msg "
        "prepare-commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive "
        "update proc-receive post-receive post-update reference-transaction push-to-checkout "
        "pre-auto-gc post-rewrite sendemail-validate post-index-change";
    const struct finding finding = { config, NAME_HELD, "held core.hooksPath" };
    cleanup_free char *folder = git_layout_expand(value, top, survey->places->home);
    cleanup_free char *real = places_resolve(folder);
    if (!path_within(top, real)) {
        protect_route(survey, &finding, folder);
        return;
    }
    /* The project itself is the folder of hooks. */
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, hooks, ' ');
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *hook = path_join(folder, names.items[i]);
        protect_route(survey, &finding, hook);
    }
}

/* Reads a config file and all that it may include, whatever the conditions. */
static void follow_config(struct survey *survey, const char *first, const char *top)
{
    cleanup_strv struct strv files = { 0 };
    strv_add(&files, first);
    for (size_t at = 0; at < files.count && at < MAX_INCLUDES; at++) {
        const char *file = files.items[at];
        cleanup_git_config struct git_config config = { 0 };
        git_layout_read_config(file, &config);
        cleanup_free char *folder = path_parent(file);
        for (size_t i = 0; i < config.count; i++) {
            const struct git_setting *setting = &config.items[i];
            if (!setting->value || !*setting->value)
                continue;
            if (streq(setting->key, "core.hookspath"))
                protect_hooks(survey, file, top, setting->value);
            if (!streq(setting->key, "include.path") &&
                !git_key_matches("includeif.*.path", setting->key))
                continue;
            strv_push(&files, git_layout_expand(setting->value, folder, survey->places->home));
            protect_route(survey, &(struct finding){ file, NAME_GATED, "gated git include" },
                          files.items[files.count - 1]);
        }
    }
}

/* Such a symlink comes back when the run ends, and then leads where it led. */
static int follow_displaced(struct survey *survey, struct error *err)
{
    cleanup_strv struct strv pairs = { 0 };
    if (held_displaced_symlinks(survey->places, &pairs, err) < 0)
        return -1;
    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        cleanup_free char *folder = path_parent(pairs.items[i]);
        const char *text = pairs.items[i + 1];
        cleanup_free char *route = path_join(*text == '/' ? "" : folder, text);
        protect_route(survey, &(struct finding){ pairs.items[i], NAME_HELD, "held symlink target" },
                      route);
    }
    return 0;
}

static void follow_repository(struct survey *survey, const char *top)
{
    const struct places *places = survey->places;
    cleanup_free char *git_dir = git_layout_git_dir(top);
    const char *own = git_dir ? git_dir : top;
    cleanup_free char *common = git_layout_common_dir(own);
    cleanup_free char *config_home = path_parent(places->config_dir);
    const char *const files[][2] = {
        { "/etc", "gitconfig" }, { config_home, "git/config" }, { places->home, ".gitconfig" },
        { common, "config" },    { own, "config.worktree" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        cleanup_free char *file = path_join(files[i][0], files[i][1]);
        if (i < 3 || git_dir || names_is_git_folder(survey->names, top, NULL))
            follow_config(survey, file, top);
    }
}

static void survey_free(struct survey *survey)
{
    listings_free(&survey->listings);
    strv_free(&survey->symlinks);
    strv_free(&survey->repositories);
}

static void save_leads(const struct survey *survey)
{
    cleanup_free char *file = path_join(survey->places->workspace_state, LEADS_FILE);
    cleanup_buf struct buf old = BUF_INIT(LISTING_MAX_BYTES);
    cleanup_buf struct buf new = BUF_INIT(LISTING_MAX_BYTES);
    const struct strv *lists[] = { &survey->symlinks, &survey->repositories };
    buf_put_text(&new, LEADS_MAGIC);
    for (size_t list = 0; list < ARRAY_SIZE(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            buf_put(&new, lists[list]->items[i], strlen(lists[list]->items[i]) + 1);
    if (!new.overflow && fs_read(AT_FDCWD, file, &old) == 0 &&
        old.length == new.length &&memcmp(old.data, new.data, new.length) == 0)
        return;
    cleanup_fd int fd = fs_make_dirs(AT_FDCWD, survey->places->workspace_state, 0700);
    if (new.overflow || fs_replace(fd, LEADS_FILE, new.data, new.length, 0600) < 0)
        survey_forget_leads(survey->places);
}

void survey_forget_leads(const struct places *places)
{
    cleanup_free char *file = path_join(places->workspace_state, LEADS_FILE);
    unlink(file);
}

static struct names *survey_all(const struct places *places, const struct policy *policy,
                                const struct map *only, bool remember, struct error *err)
{
    cleanup_names struct names *names = names_new(policy, places->git_common_dir);
    names_set_probe(names, is_there, NULL);
    cleanup(survey_free) struct survey survey = { .places = places, .names = names, .only = only };
    cleanup_free char *file = path_join(places->workspace_state, "survey");
    survey.listings = (struct listings){ .keep = is_of_interest, .context = &survey };
    if (!only)
        listings_load(&survey.listings, file, "symlinks, .git and config");
    if (walk(&survey, err) < 0 || follow_displaced(&survey, err) < 0)
        return NULL;
    if (remember) {
        listings_save(&survey.listings, file);
        save_leads(&survey);
    }
    if (!strv_contains(&survey.repositories, places->workspace))
        strv_add(&survey.repositories, places->workspace);
    for (size_t i = 0; i < survey.repositories.count; i++)
        follow_repository(&survey, survey.repositories.items[i]);
    /* A folder that has just become protected may hold further symlinks. */
    do {
        survey.added = 0;
        for (size_t i = 0; i < survey.symlinks.count; i++)
            follow_symlink(&survey, survey.symlinks.items[i]);
    } while (survey.added);
    return take_ptr(&names);
}

struct names *survey_names(const struct places *places, const struct policy *policy,
                           struct error *err)
{
    return survey_all(places, policy, NULL, false, err);
}

struct names *survey_names_for_run(const struct places *places, const struct policy *policy,
                                   struct error *err)
{
    return survey_all(places, policy, NULL, true, err);
}

static void add_route(struct map *folders, const char *path)
{
    for (size_t length = strlen(path); length && !map_find(folders, path, length);) {
        map_insert(folders, path, length);
        while (--length && path[length] != '/')
            continue;
    }
}

struct names *survey_names_along(const struct places *places, const struct policy *policy,
                                 const struct strv *paths, struct error *err)
{
    cleanup_free char *file = path_join(places->workspace_state, LEADS_FILE);
    cleanup_buf struct buf leads = BUF_INIT(LISTING_MAX_BYTES);
    cleanup(map_free) struct map folders = { 0 };
    if (fs_read(AT_FDCWD, file, &leads) < 0)
        buf_reset(&leads);
    struct cursor in = buf_cursor(&leads);
    if (!cursor_skip_text(&in, LEADS_MAGIC))
        return survey_names(places, policy, err);
    for (struct cursor lead; cursor_get_until(&in, '\0', &lead);)
        add_route(&folders, (const char *)lead.at);
    for (size_t i = 0; i < paths->count; i++)
        add_route(&folders, paths->items[i]);
    return survey_all(places, policy, &folders, false, err);
}

int survey_existing(const struct places *places, struct names *names, struct strv *paths,
                    struct error *err)
{
    cleanup(
        survey_free) struct survey survey = { .places = places, .names = names, .existing = paths };
    survey.listings = (struct listings){ .keep = is_of_interest, .context = &survey };
    return walk(&survey, err);
}
