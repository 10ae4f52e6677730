/* Deletes names, with the user's consent where the policy wants it. */
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "trap/caller.h"
#include "workspace/broker/internal.h"

#include <stdio.h>

/* An answer covers the process that asked, until it has deleted nothing for this long. */
enum { CONSENT_IDLE_MS = 3000, COMMAND_SHOWN = 200 };

static struct consent *consent_of(struct broker *broker, pid_t process)
{
    int64_t now_ms = clock_now_ms();
    struct consent *consent = broker->consents;
    for (size_t i = 0; i < ARRAY_SIZE(broker->consents) && consent->process != process; i++)
        if (broker->consents[i].process == process ||
            broker->consents[i].used_ms < consent->used_ms)
            consent = &broker->consents[i];
    bool expired = consent->answer != CALL_WAIT && now_ms - consent->used_ms > CONSENT_IDLE_MS;
    if (consent->process != process || expired)
        *consent = (struct consent){ process, ++broker->questions, CALL_WAIT, 0 };
    consent->used_ms = now_ms;
    return consent;
}

static returns_memory char *describe(pid_t process, const struct place *place)
{
    char path[64];
    char command[COMMAND_SHOWN + 1] = "";
    snprintf(path, sizeof path, "/proc/%d/cmdline", process);
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, command, COMMAND_SHOWN);
    for (ssize_t i = 0; i + 1 < length; i++)
        command[i] = (char)(command[i] ? command[i] : ' ');
    return xasprintf("all that '%s' deletes, starting with %s", command, place->at.path);
}

static int ask_user(struct call *call, const struct place *place)
{
    uint64_t process;
    if (caller_status(call->trap, "Tgid", 10, &process) < 0)
        return -errno;
    struct consent *consent = consent_of(call->broker, (pid_t)process);
    if (consent->answer != CALL_WAIT)
        return consent->answer;
    cleanup_free char *subject = xstrndup(place->at.path, strcspn(place->at.path, "/"));
    cleanup_free char *detail = describe(consent->process, place);
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, consent->question);
    buf_put_string(&body, subject);
    buf_put_string(&body, detail);
    cleanup_message struct message reply;
    int result = host_ask(call->broker, WIRE_MAY_DELETE, &body, -1, &reply);
    consent->answer = result == -EAGAIN ? CALL_WAIT : result;
    return consent->answer;
}

int remove_consent(struct call *call, const struct place *place)
{
    struct broker *broker = call->broker;
    enum policy_delete rule = broker->policy->workspace.delete;
    if (rule == DELETE_JOURNAL || place->verdict.in_git || place->covered ||
        journal_is_new(broker->journal, &place->at))
        return 0;
    int result = rule == DELETE_ASK ? ask_user(call, place) : -EPERM;
    if (result >= 0)
        return result;
    return host_deny_because(broker, EPERM, place->path, "workspace.delete", "delete",
                             "files older than the run are deleted only with the user's consent");
}

int remove_name(struct call *call, struct target target, bool folder)
{
    PLACE(place);
    int result = place_find_name(call, target, &place);
    if (result != 0)
        return result;
    if (!place.exists)
        return -ENOENT;
    enum name_kind kind = place_kind(&place);
    if (!folder && place.final_slash)
        return kind == NAME_FOLDER ? -EISDIR : -ENOTDIR;
    if (folder != (kind == NAME_FOLDER)) {
        if (place_check_folder(&place) != 0)
            return -EACCES;
        return folder ? -ENOTDIR : -EISDIR;
    }
    result = place_admit(call, &place, kind, "delete");
    if (result == 0)
        result = remove_consent(call, &place);
    if (result != 0)
        return result;
    if (!folder)
        return content_remove(call, &place);
    folder_forget(call->broker, &place.status);
    return change_unlink(call->broker, &place, AT_REMOVEDIR);
}
