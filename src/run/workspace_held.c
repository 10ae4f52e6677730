/* Keeps held names for the broker: stores their content, and mounts it in the cell. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "record/record.h"
#include "run/workspace_state.h"
#include "workspace/held_live.h"
#include "workspace/wire.h"

#include <limits.h>

struct request {
    char path[PATH_MAX], rule[PATH_MAX], objection[512], link[PATH_MAX];
    uint8_t flags;
    uint32_t depth;
    uint64_t mounted_inode;
};

static bool read_request(const struct run *run, struct message *message, struct request *request)
{
    struct cursor *in = &message->body;
    if (!cursor_get_string(in, request->path, sizeof request->path) ||
        !cursor_get_string(in, request->rule, sizeof request->rule) ||
        !cursor_get_string(in, request->objection, sizeof request->objection) ||
        !cursor_get_u8(in, &request->flags) || !cursor_get_u32(in, &request->depth) ||
        !cursor_get_u64(in, &request->mounted_inode) ||
        (message->type == WIRE_PUT_SYMLINK &&
         !cursor_get_string(in, request->link, sizeof request->link)))
        return false;
    const char *git = run->places.git_common_dir;
    cleanup_free char *clean = path_clean("/", request->path);
    return streq(clean, request->path) &&
           (path_within(clean, run->places.workspace) || (git && path_within(clean, git)));
}

static int change_store(struct run *run, const struct message *message,
                        const struct request *request, struct error *err)
{
    struct held *held = run->workspace->held;
    cleanup_free char *why =
        xasprintf("%s%s%s", request->rule, *request->objection ? ": " : "", request->objection);
    const struct held_name name = {
        .path = request->path,
        .why = why,
        .run = record_id(run->record),
        .quiet = request->flags & WIRE_QUIET,
        .transient = request->flags & WIRE_TRANSIENT,
        .depth = request->depth,
        .run_began = run->workspace->began,
    };
    switch (message->type) {
    case WIRE_HOLD:
        return held_keep(held, &name, err);
    case WIRE_PUT:
        return held_put_file(held, &name, message->fds[0], err);
    case WIRE_PUT_SYMLINK:
        return held_put_symlink(held, &name, request->link, err);
    case WIRE_DELETE:
        return held_delete(held, &name, err);
    default:
        return held_drop(held, request->path, err);
    }
}

/* The cell can rename the folders above the workspace, so that the path leads to another mount. */
static int unbind(struct run *run, const struct request *request, struct error *err)
{
    struct stat expected;
    if (stat(run->places.workspace_state, &expected) < 0)
        return error_set(err, errno, "cannot open '%s'", run->places.workspace_state);
    expected.st_ino = request->mounted_inode;
    return run_cell_unbind_file(run, request->path, &expected, err);
}

/* Makes the cell see the store's content, or the host's file if `content_fd` is -1. */
static int show(struct run *run, const struct request *request, int content_fd, struct error *err)
{
    struct run_workspace *workspace = run->workspace;
    struct stat status;
    if (content_fd >= 0 && fstat(content_fd, &status) == 0 &&
        status.st_ino == request->mounted_inode)
        return 0;
    /* When a name is unlinked on the host, the mount over it goes by itself. */
    if (request->mounted_inode && lstat(request->path, &status) == 0 &&
        unbind(run, request, err) < 0)
        return -1;
    map_remove(&workspace->mounted, request->path);
    if (content_fd < 0)
        return 0;
    cleanup_free char *source = held_content_path(workspace->held, request->path);
    map_put(&workspace->mounted, request->path, NULL);
    return run_cell_bind(run, source, request->path, err);
}

static int serve(struct run *run, const struct message *message, const struct request *request,
                 int *content_fd, struct error *err)
{
    /* Any other mount hides the host's file, which must then not be copied for the cell. */
    if (request->mounted_inode && !map_has(&run->workspace->mounted, request->path))
        return error_set(err, EACCES, "it is hidden");
    if (change_store(run, message, request, err) < 0)
        return -1;
    if (message->type != WIRE_DELETE && message->type != WIRE_DROP &&
        (*content_fd = held_open_content(run->workspace->held, request->path)) < 0)
        return error_set(err, errno, "cannot open its held content");
    return show(run, request, *content_fd, err);
}

int run_held_serve(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    struct request request;
    if (!read_request(run, message, &request))
        return error_set(err, 0, "malformed request from the write broker");
    struct error failure = { 0 };
    cleanup_fd int content_fd = -1;
    struct record_event event = { RECORD_FILE, RECORD_HOLD, .target = request.path,
                                  .rule = request.rule, .detail = request.objection };
    int code = 0;
    if (serve(run, message, &request, &content_fd, &failure) < 0) {
        code = failure.code ? failure.code : EIO;
        event.decision = RECORD_DENY;
        event.detail = failure.message;
        event.hint = failure.hint;
    }
    if (code || *request.objection || !(request.flags & WIRE_GATED))
        run_record(run, &event);
    bool with_content = code == 0 && message->type == WIRE_HOLD;
    return run_broker_reply(run, code, NULL, &content_fd, with_content, err);
}
