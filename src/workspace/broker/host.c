/* Talks to the supervisor. */
#include "base/fs.h"
#include "workspace/broker/internal.h"

/* Without its supervisor the broker cannot go on, and the cell ends. */
static int give_up(struct broker *broker, int code, const char *what)
{
    struct error err;
    error_format(&err, code, "the write broker cannot %s", what);
    trap_abort(broker->loop, &err);
    return -EIO;
}

int host_ask(struct broker *broker, enum wire_type type, const struct buf *body, int fd,
             struct message *reply)
{
    uint32_t code;
    reply->fd_count = 0;
    broker->steps++;
    if (channel_send_fds(broker->channel_fd, (uint8_t)type, body, &fd, fd >= 0) < 0 ||
        channel_receive(broker->channel_fd, reply) <= 0 || reply->type != WIRE_REPLY ||
        !cursor_get_u32(&reply->body, &code))
        return give_up(broker, 0, "reach the supervisor");
    return -(int)code;
}

static void add_grants(struct strv *granted, const struct policy_list *paths)
{
    POLICY_FOREACH (rule, paths)
        strv_add(granted, rule->text);
}

int host_greet(struct broker *broker)
{
    if (broker->names)
        return 0;
    cleanup_message struct message reply;
    struct error err;
    int result = host_ask(broker, WIRE_HELLO, NULL, -1, &reply);
    if (result < 0 || reply.fd_count != 2 ||
        !(broker->policy = policy_unpack_file(reply.fds[0], &err)))
        return give_up(broker, -result, "load the policy");
    broker->lock_fd = take_fd(&reply.fds[1]);
    broker->own_fds_fd = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (broker->own_fds_fd < 0)
        return give_up(broker, errno, "open /proc");

    add_grants(&broker->granted, &broker->policy->files.read);
    add_grants(&broker->granted, &broker->policy->files.write);
    broker->names = names_new(broker->policy, broker->git_dir);
    names_set_probe(broker->names, place_probe, broker);
    return 0;
}

int host_survey(struct broker *broker)
{
    cleanup_message struct message reply;
    int result = host_ask(broker, WIRE_SURVEY, NULL, -1, &reply);
    if (result < 0)
        return result;
    cleanup_buf struct buf rules = BUF_INIT(WIRE_MAX_SURVEY);
    if (reply.fd_count != 1 || fs_read_fd(reply.fds[0], &rules) < 0)
        return give_up(broker, errno, "read the protected names");
    struct cursor in = buf_cursor(&rules);
    if (!names_unpack(broker->names, &in))
        return give_up(broker, 0, "read the protected names");
    broker->surveyed = true;
    return 0;
}

int host_deny_because(struct broker *broker, int code, const char *path, const char *rule,
                      const char *detail, const char *hint)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&body, path);
    buf_put_string(&body, rule);
    buf_put_string(&body, detail);
    buf_put_string(&body, hint);
    if (channel_send(broker->channel_fd, WIRE_DENIED, &body) < 0)
        return give_up(broker, errno, "record a denial");
    return -code;
}

int host_deny(struct broker *broker, const char *path, const struct name_verdict *verdict,
              const char *action)
{
    const char *hint = "the user can change it outside the cell, or list it in workspace.unprotect";
    if (verdict->origin)
        hint = "the policy names this path: only the user can change it, outside the cell";
    else if (verdict->class == NAME_HIDDEN)
        hint = "it may hold secrets: the user can change it outside the cell, or use --unhide";
    return host_deny_because(broker, EACCES, path, verdict->rule ? verdict->rule : "guarded folder",
                             action, hint);
}

int host_journaled(struct broker *broker, const struct place *place, int result)
{
    broker->steps++;
    if (result >= 0)
        return 0;
    int code = errno;
    const struct error *failure = journal_failure(broker->journal);
    return failure ? host_deny_because(broker, code, place->path, "journal", failure->message,
                                       failure->hint)
                   : -code;
}
