/* The supervisor's side of the write broker: its descriptors, its questions and its denials. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/preload.h"
#include "record/record.h"
#include "run/ask.h"
#include "run/changes.h"
#include "run/home.h"
#include "run/workspace_state.h"
#include "workspace/held_live.h"
#include "workspace/survey.h"
#include "workspace/wire.h"

#include <limits.h>

enum { RESCUED_NAMED = 5 };

int run_broker_reply(struct run *run, int code, const struct buf *body, const int *fds,
                     size_t fd_count, struct error *err)
{
    cleanup_buf struct buf reply = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u32(&reply, (uint32_t)code);
    if (body)
        buf_put(&reply, body->data, body->length);
    if (channel_send_fds(run->workspace->channel_fd, WIRE_REPLY, &reply, fds, fd_count) < 0 &&
        errno != EPIPE && errno != ECONNRESET)
        return error_set(err, errno, "cannot answer the write broker");
    return 0;
}

static int malformed(struct error *err)
{
    return error_set(err, 0, "malformed request from the write broker");
}

static int on_hello(void *context, struct message *message, struct error *err)
{
    (void)message;
    struct run *run = context;
    cleanup_fd int policy_fd = policy_pack_file(run->policy, POLICY_FILES, err);
    cleanup_fd int lock_fd = policy_fd < 0 ? -1 : run_workspace_open_lock(run, err);
    if (lock_fd < 0)
        return -1;
    return run_broker_reply(run, 0, NULL, (const int[]){ policy_fd, lock_fd }, 2, err);
}

static int on_survey(void *context, struct message *message, struct error *err)
{
    (void)message;
    struct run *run = context;
    cleanup_names struct names *names = survey_names_for_run(&run->places, run->policy, err);
    if (!names)
        return -1;
    const struct hidden_list *hidden = &run->workspace->hidden;
    for (size_t i = 0; i < hidden->count; i++)
        names_add(names, hidden->items[i].path, NAME_HIDDEN, hidden->items[i].rule);
    cleanup_buf struct buf rules = BUF_INIT(WIRE_MAX_SURVEY);
    names_pack(names, &rules);
    errno = EFBIG;
    cleanup_fd int fd =
        rules.overflow ? -1 : fs_memory_file("names", buf_text(&rules), rules.length);
    if (fd < 0)
        return error_set(err, errno, "cannot hand the protected names to the write broker");
    return run_broker_reply(run, 0, NULL, &fd, 1, err);
}

static int on_denied(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    char texts[4][PATH_MAX + NAME_MAX];
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct cursor text;
        if (!cursor_get_blob(&message->body, &text))
            return malformed(err);
        text.left = text.left < sizeof texts[i] ? text.left : sizeof texts[i] - 1;
        if (!cursor_to_text(text, texts[i], sizeof texts[i]))
            return malformed(err);
    }
    run_record(run,
               &(struct record_event){ RECORD_FILE, RECORD_DENY, .target = texts[0],
                                       .rule = texts[1], .detail = texts[2], .hint = texts[3] });
    /* The program sees only an errno, and nothing else will work until the user acts. */
    if (streq(texts[1], "journal") && !run->workspace->journal_failure)
        run->workspace->journal_failure = xasprintf("%s; %s", texts[2], texts[3]);
    return 0;
}

static int on_remember(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    char path[PATH_MAX];
    struct error failure;
    if (!cursor_get_string(&message->body, path, sizeof path))
        return run_broker_reply(run, ENAMETOOLONG, NULL, NULL, 0, err);
    bool noted = hidden_remember(&run->places, path, &failure) == 0;
    return run_broker_reply(run, noted ? 0 : EIO, NULL, NULL, 0, err);
}

static int on_rescued(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    char path[PATH_MAX];
    char name[NAME_MAX + 1];
    if (!cursor_get_string(&message->body, path, sizeof path) ||
        !cursor_get_string(&message->body, name, sizeof name) || strchr(name, '/'))
        return malformed(err);
    cleanup_free char *copy =
        xasprintf("%s/journal/" WIRE_RESCUED_FOLDER "/%s", record_path(run->record), name);
    run_record(run,
               &(struct record_event){ RECORD_FILE, RECORD_NOTE, path, "rescued", .detail = copy });
    const char *below = path_below(path, run->places.workspace);
    if (run->workspace->rescued_count++ < RESCUED_NAMED)
        strv_push(&run->workspace->rescued,
                  xasprintf("'%s' is saved as '%s'", below ? below : path, copy));
    return run_broker_reply(run, 0, NULL, NULL, 0, err);
}

static void on_answer(void *context, const struct ask_answer *answer)
{
    *(int *)context = answer->allowed ? 0 : EPERM;
}

static int on_may_delete(void *context, struct message *message, struct error *err)
{
    struct run *run = context;
    uint64_t number;
    cleanup_free char *subject = NULL;
    cleanup_free char *detail = NULL;
    if (!cursor_get_u64(&message->body, &number) || !cursor_dup_string(&message->body, &subject) ||
        !cursor_dup_string(&message->body, &detail))
        return malformed(err);
    struct map_entry *entry = map_insert(&run->workspace->questions, &number, sizeof number);
    int *code = entry->value;
    if (!code) {
        code = entry->value = xmalloc(sizeof *code);
        *code = EAGAIN;
        run_ask(run,
                &(struct ask_question){ ASK_DELETE, subject, detail, .rule = "workspace.delete" },
                on_answer, code);
    }
    int answer = *code;
    if (answer != EAGAIN)
        free(map_erase(&run->workspace->questions, &number, sizeof number));
    return run_broker_reply(run, answer, NULL, NULL, 0, err);
}

static const struct message_rule from_broker[WIRE_TYPES] = {
    [WIRE_HELLO] = { 0, 0, on_hello },
    [WIRE_SURVEY] = { 0, 0, on_survey },
    [WIRE_DENIED] = { CHANNEL_MAX_BODY, 0, on_denied },
    [WIRE_REMEMBER] = { CHANNEL_MAX_BODY, 0, on_remember },
    [WIRE_MAY_DELETE] = { CHANNEL_MAX_BODY, 0, on_may_delete },
    [WIRE_RESCUED] = { CHANNEL_MAX_BODY, 0, on_rescued },
    [WIRE_HOLD] = { CHANNEL_MAX_BODY, 0, run_held_serve },
    [WIRE_PUT] = { CHANNEL_MAX_BODY, 1, run_held_serve },
    [WIRE_PUT_SYMLINK] = { CHANNEL_MAX_BODY, 0, run_held_serve },
    [WIRE_DELETE] = { CHANNEL_MAX_BODY, 0, run_held_serve },
    [WIRE_DROP] = { CHANNEL_MAX_BODY, 0, run_held_serve },
};

static int attach(struct run *run, const char *name, int fd)
{
    if (fd >= 0)
        cell_plan_attach(&run->plan, name, fd);
    return fd < 0 ? -1 : 0;
}

static int attach_root(struct run *run, const char *name, const char *path, struct error *err)
{
    int fd = fs_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    return fd < 0 ? error_set(err, errno, "cannot open '%s'", path) : attach(run, name, fd);
}

static int attach_journal(struct run *run, struct error *err)
{
    int fd = fcntl(run_changes_journal_fd(run), F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? error_set(err, errno, "cannot open the journal")
                  : attach(run, WIRE_JOURNAL, fd);
}

static int resume_held(struct run *run, struct error *err)
{
    struct run_workspace *workspace = run->workspace;
    cleanup_strv struct strv paths = { 0 };
    if (held_resume(workspace->held, workspace->began, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        cleanup_free char *source = held_content_path(workspace->held, paths.items[i]);
        cell_plan_add(&run->plan, CELL_BIND, paths.items[i], source, CELL_OPTIONAL);
        map_put(&workspace->mounted, paths.items[i], NULL);
    }
    return 0;
}

int run_broker_prepare(struct run *run, struct error *err)
{
    const char *git = run->places.git_common_dir;
    int channel[2];
    if (attach_root(run, WIRE_WORKSPACE, run->places.workspace, err) < 0 ||
        (git && !path_within(git, run->places.workspace) &&
         attach_root(run, WIRE_GIT, git, err) < 0) ||
        attach_journal(run, err) < 0 ||
        attach(run, WIRE_HELD, held_make(run->workspace->held, err)) < 0 ||
        resume_held(run, err) < 0 ||
        preload_add(&run->plan, "riegel-shim.so", run->image != NULL, err) < 0 ||
        channel_pair(channel, err) < 0)
        return -1;
    attach(run, WIRE_CHANNEL, channel[1]);
    run->workspace->channel_fd = channel[0];
    run->plan.trap_files = true;
    /* Then git needs the broker twice for each object, not three times. */
    run_git_config(run, "core.createObject", "rename");
    cleanup_buf struct buf roots = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&roots, run->places.workspace);
    buf_put_string(&roots, git);
    if (channel_send(channel[0], WIRE_ROOTS, &roots) < 0) {
        error_format(err, errno, "cannot reach the write broker");
        close_fd(&channel[0]);
        return -1;
    }
    return run_serve(run, channel[0], "the write broker", from_broker, ARRAY_SIZE(from_broker),
                     err);
}

static void say_rescued(const struct run *run)
{
    const struct run_workspace *workspace = run->workspace;
    if (workspace->rescued_count)
        say("warning: the run changed files that had been edited outside it meanwhile");
    for (size_t i = 0; i < workspace->rescued.count; i++)
        say("the outside version of %s", workspace->rescued.items[i]);
    if (workspace->rescued_count > RESCUED_NAMED)
        say("and %zu more: riegel log %s | grep rescued", workspace->rescued_count - RESCUED_NAMED,
            record_id(run->record));
}

void run_broker_finish(struct run *run)
{
    struct run_workspace *workspace = run->workspace;
    struct error err;
    if (workspace->held && held_leave(workspace->held, &err) < 0)
        error_print(&err);
    if (workspace->journal_failure)
        say("changes were refused: %s", workspace->journal_failure);
    say_rescued(run);
    strv_free(&workspace->rescued);
    free(workspace->journal_failure);
    map_free(&workspace->mounted);
    map_free_with(&workspace->questions, free);
}
