/* Puts the workspace into the cell, and covers the files that the cell must not read. */
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "record/event.h"
#include "run/workspace_state.h"
#include "workspace/dotenv.h"
#include "workspace/survey.h"
#include "workspace/turns.h"

const struct hidden_list *run_hidden_files(const struct run *run)
{
    static const struct hidden_list none;
    return run->workspace ? &run->workspace->hidden : &none;
}

int run_workspace_open_lock(const struct run *run, struct error *err)
{
    cleanup_fd int folder_fd = places_make_state(run->places.repository_state, err);
    if (folder_fd < 0)
        return -1;
    int fd = fs_open(folder_fd, "broker.lock", O_RDWR | O_CREAT, 0600);
    return fd < 0 ? error_set(err, errno, "cannot lock '%s'", run->places.repository_state) : fd;
}

static int add_root(struct run *run, const char *path, struct error *err)
{
    enum policy_mode mode = run->policy->workspace.mode;
    if (mode != MODE_STAGED)
        cell_plan_add(&run->plan, CELL_BIND, path, path, mode == MODE_DIRECT ? CELL_WRITABLE : 0);
    if (mode == MODE_READ_ONLY || mode == MODE_LIVE)
        strv_add(&run->plan.unwritable, path);
    return mode == MODE_READ_ONLY ? 0 : taint_note_workspace(&run->places, path, err);
}

/* Where the cell writes without a broker, a name is safe only if no folder above it can move. A
 * mount point cannot. */
static void pin_folders_above(struct run *run, const char *path, const char *root,
                              struct map *pinned)
{
    if (streq(path, root))
        return;
    for (const char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        cleanup_free char *folder = xstrndup(path, (size_t)(slash - path));
        if (map_has(pinned, folder))
            continue;
        map_put(pinned, folder, NULL);
        cell_plan_add(&run->plan, CELL_BIND, folder, folder, CELL_WRITABLE);
    }
}

static int protect_directly(struct run *run, struct error *err)
{
    cleanup_names struct names *names = survey_names(&run->places, run->policy, err);
    cleanup_strv struct strv paths = { 0 };
    if (!names || survey_existing(&run->places, names, &paths, err) < 0)
        return -1;
    cleanup(map_free) struct map pinned = { 0 };
    for (size_t i = 0; i < paths.count; i++)
        map_put(&pinned, paths.items[i], NULL);
    for (size_t i = 0; i < paths.count; i++) {
        bool inside = path_within(paths.items[i], run->places.workspace);
        pin_folders_above(run, paths.items[i],
                          inside ? run->places.workspace : run->places.git_common_dir, &pinned);
        cell_plan_add(&run->plan, CELL_BIND, paths.items[i], paths.items[i], 0);
    }
    if (!run->quiet)
        say("direct mode: changes cannot be undone or need consent, and only the protected names "
            "that exist now are guarded");
    return 0;
}

static void cover(struct run *run, const struct hidden_file *file)
{
    unsigned flags = path_within(file->path, run->places.workspace) ? 0 : CELL_OPTIONAL;
    if (file->kind == HIDDEN_DOTENV) {
        cleanup_buf struct buf real = BUF_INIT(DOTENV_MAX_BYTES);
        cleanup_buf struct buf masked = BUF_INIT(2 * (size_t)DOTENV_MAX_BYTES);
        if (fs_read(AT_FDCWD, file->path, &real) == 0)
            dotenv_mask(buf_cursor(&real), &masked);
        cell_plan_file(&run->plan, file->path, buf_text(&masked), masked.length, flags);
    } else {
        cell_plan_add(&run->plan, file->kind == HIDDEN_BLANK ? CELL_BLANK : CELL_LOCKED, file->path,
                      NULL, flags);
    }
    run_record(run, &(struct record_event){ RECORD_FILE, RECORD_HIDE, file->path, file->rule,
                                            .count = 1 });
}

static void cover_hidden(struct run *run)
{
    const struct hidden_list *hidden = &run->workspace->hidden;
    cleanup(map_free) struct map pinned = { 0 };
    bool any_writable =
        run->policy->files.write.count || run->policy->workspace.mode == MODE_DIRECT;
    for (size_t i = 0; any_writable && i < hidden->count; i++) {
        const struct cell_mount *above = cell_plan_covering(&run->plan, hidden->items[i].path);
        if (above && above->kind == CELL_BIND && (above->flags & CELL_WRITABLE) &&
            streq(above->source, above->target))
            pin_folders_above(run, hidden->items[i].path, above->target, &pinned);
    }
    for (size_t i = 0; i < hidden->count; i++)
        cover(run, &hidden->items[i]);
}

static void warn_once(const struct hidden_list *hidden, enum hidden_kind kind, const char *what)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < hidden->count; i++)
        if (hidden->items[i].kind == kind && count++ == 0)
            first = hidden->items[i].path;
    cleanup_free char *more = count > 1 ? xasprintf(" (and %zu more)", count - 1) : xstrdup("");
    if (first)
        say("warning: '%s'%s %s", first, more, what);
}

static int find_hidden(struct run *run, struct error *err)
{
    struct run_workspace *workspace = run->workspace;
    /* Until the covers stand, no other run may move a folder out from under them. */
    workspace->launch_lock_fd = run_workspace_open_lock(run, err);
    if (workspace->launch_lock_fd < 0)
        return -1;
    if (turn_take(workspace->launch_lock_fd, TURN_SHARED) < 0)
        return error_set(err, errno, "cannot lock '%s'", run->places.repository_state);
    if (hidden_find(&run->places, run->policy, true, &workspace->hidden, err) < 0)
        return -1;
    for (size_t i = 0; run->policy->files.hide.count && i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        if (mount->kind == CELL_BIND && streq(mount->source, mount->target) &&
            hidden_find_named(&run->places, run->policy, mount->target, &workspace->hidden, err) <
                0)
            return -1;
    }
    run->hidden_count = workspace->hidden.count;
    warn_once(&workspace->hidden, HIDDEN_TRACKED,
              "is hidden, but git tracks it: the cell can read it in git's history");
    warn_once(&workspace->hidden, HIDDEN_UNREADABLE,
              "cannot be searched for files to hide, so it is closed to the cell");
    return 0;
}

static int prepare(struct run *run, struct error *err)
{
    struct run_workspace *workspace = run->workspace = xcalloc(1, sizeof *workspace);
    workspace->launch_lock_fd = -1;
    clock_gettime(CLOCK_REALTIME_COARSE, &workspace->began);
    const struct places *places = &run->places;
    const char *git = places->git_common_dir;
    /* After a crash this repairs the host, so it comes before anything looks at the workspace. */
    workspace->held = held_open(places, err);
    if (!workspace->held || find_hidden(run, err) < 0 ||
        add_root(run, places->workspace, err) < 0 ||
        (git && !path_within(git, places->workspace) && add_root(run, git, err) < 0))
        return -1;

    enum policy_mode mode = run->policy->workspace.mode;
    if ((mode == MODE_LIVE && run_broker_prepare(run, err) < 0) ||
        (mode == MODE_DIRECT && protect_directly(run, err) < 0))
        return -1;
    cover_hidden(run);
    return 0;
}

static int ready(struct run *run, struct error *err)
{
    (void)err;
    turn_end(run->workspace->launch_lock_fd);
    close_fd(&run->workspace->launch_lock_fd);
    return 0;
}

static void finish(struct run *run)
{
    if (!run->workspace)
        return;
    run_broker_finish(run);
    close_fd(&run->workspace->launch_lock_fd);
    held_close(run->workspace->held);
    hidden_free(&run->workspace->hidden);
    free(take_ptr(&run->workspace));
}

const struct run_part workspace_part = { .prepare = prepare, .ready = ready, .finish = finish };
