/* Classifies names as they will be once an undo or apply is done. */
#include "changes/guard.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/merge.h"
#include "record/store.h"
#include "workspace/survey.h"

enum { POLICY_MAX_BYTES = 64 << 20, GIT_FOLDER_DEPTH = 8 };

void guard_free(struct guard *guard)
{
    names_free_pointer(&guard->names);
    policy_free_pointer(&guard->policy);
    map_free(&guard->planned);
}

void guard_plan(struct guard *guard, const struct change *change, bool will_exist)
{
    cleanup_free char *path = tree_absolute(&guard->subject->host, change->root, change->path);
    map_put(&guard->planned, path, will_exist ? guard : NULL);
}

static bool probe(void *context, const char *absolute)
{
    struct guard *guard = context;
    struct stat status;
    if (guard->sees_plan && map_has(&guard->planned, absolute))
        return map_get(&guard->planned, absolute) != NULL;
    return lstat(absolute, &status) == 0;
}

/* The names are those that the run itself was launched with, its flags included. */
static int add_recorded_rules(struct guard *guard, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(POLICY_MAX_BYTES);
    if (fs_read(guard->subject->record_fd, "policy.json", &text) < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot read the run's policy");
    cleanup_json json_t *whole = json_loadb(buf_text(&text), text.length, 0, NULL);
    const json_t *policy = json_object_get(whole, "policy");
    const json_t *workspace = json_object_get(policy, "workspace");
    const json_t *files = json_object_get(policy, "files");
    if (places_check_format(err, "the run's policy.json", store_get_number(whole, "version"),
                            POLICY_VERSION) < 0)
        return -1;
    if (!policy)
        return error_set(err, 0, "the run's policy.json is damaged");
    cleanup_json json_t *rules = json_pack("{s{sO* sO*} s{sO*}}", "workspace", "protect",
                                           json_object_get(workspace, "protect"), "unprotect",
                                           json_object_get(workspace, "unprotect"), "files", "hide",
                                           json_object_get(files, "hide"));
    cleanup_merger struct merger merger = { .policy = guard->policy };
    struct policy_source source = { .layer = LAYER_FILE,
                                    .label = "the run's policy",
                                    .root = rules };
    return policy_merge(&merger, &source, err);
}

static struct names *survey(const struct guard *guard, struct error *err)
{
    const struct subject *subject = guard->subject;
    cleanup_strv struct strv paths = { 0 };
    for (size_t i = 0; i < subject->set.count; i++) {
        const struct change *change = &subject->set.items[i];
        strv_push(&paths, tree_absolute(&subject->host, change->root, change->path));
    }
    return survey_names_along(&subject->places, guard->policy, &paths, err);
}

static int prepare(struct guard *guard, struct error *err)
{
    const struct places *places = &guard->subject->places;
    if (guard->names)
        return 0;
    guard->policy = policy_new(places->workspace, places->home);
    if (add_recorded_rules(guard, err) < 0)
        return -1;
    guard->names = guard->by_name_alone ? names_new(guard->policy, places->git_common_dir)
                                        : survey(guard, err);
    if (!guard->names)
        return -1;
    names_set_probe(guard->names, probe, guard);
    guard->sees_plan = true;
    return 0;
}

void guard_survey_ahead(struct subject *subject)
{
    const struct places *places = &subject->places;
    cleanup_guard struct guard guard = { subject,
                                         .policy = policy_new(places->workspace, places->home) };
    struct error ignored;
    survey_forget_leads(places);
    if (add_recorded_rules(&guard, &ignored) == 0)
        guard.names = survey_names_for_run(places, guard.policy, &ignored);
}

static enum name_kind kind_of(uint32_t mode)
{
    return S_ISDIR(mode) ? NAME_FOLDER : S_ISLNK(mode) ? NAME_SYMLINK : NAME_FILE;
}

int guard_classify(struct guard *guard, const struct change *change, uint32_t mode,
                   struct name_verdict *verdict, struct error *err)
{
    cleanup_free char *path = tree_absolute(&guard->subject->host, change->root, change->path);
    if (prepare(guard, err) < 0)
        return -1;
    *verdict = names_classify(guard->names, path, kind_of(mode));
    return 0;
}

int guard_makes_git_folder(struct guard *guard, const struct change *change, struct error *err)
{
    cleanup_free char *path = tree_absolute(&guard->subject->host, change->root, change->path);
    cleanup_free char *folder = path_parent(path);
    /* Below a folder called .git, names are protected whatever else is there. */
    if (!names_marks_git_folder(path_base(path)) || change->root == JOURNAL_GIT ||
        starts_with(change->path, ".git/") || strstr(change->path, "/.git/"))
        return 0;
    cleanup_free char *head = path_join(folder, "HEAD");
    guard->sees_plan = true;
    if (!probe(guard, head))
        return 0;
    if (prepare(guard, err) < 0)
        return -1;
    guard->sees_plan = false;
    bool already = names_is_git_folder(guard->names, folder, NULL);
    guard->sees_plan = true;
    return !already && names_is_git_folder(guard->names, folder, NULL);
}

static bool is_tainted(struct guard *guard, enum journal_root root, const char *folder,
                       int64_t since_ns, int depth)
{
    struct tree *host = &guard->subject->host;
    cleanup_strv struct strv names = { 0 };
    if (tree_list(host, root, folder, &names) < 0)
        return errno != ENOENT && errno != ENOTDIR && errno != ELOOP;
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *path = path_join(folder, names.items[i]);
        cleanup_free char *absolute = tree_absolute(host, root, path);
        struct file_state state;
        if (tree_state(host, root, path, &state) < 0)
            return true;
        if (S_ISDIR(state.mode)) {
            if (depth == 0 || is_tainted(guard, root, path, since_ns, depth - 1))
                return true;
        } else if (state.changed_ns >= since_ns && !map_has(&guard->planned, absolute) &&
                   names_classify(guard->names, absolute, kind_of(state.mode)).class !=
                       NAME_ORDINARY) {
            return true;
        }
    }
    return false;
}

bool guard_folder_is_tainted(struct guard *guard, const struct change *change, int64_t since_ns)
{
    cleanup_free char *folder = path_parent(change->path);
    return is_tainted(guard, change->root, folder, since_ns, GIT_FOLDER_DEPTH);
}
