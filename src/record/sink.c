/* Copies each line of a record's log to syslog. Not through syslog(3), which hides its failures. */
#include "record/sink.h"

#include "base/digest.h"
#include "record/events.h"
#include "record/store.h"

#include <limits.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

enum { SEND_SECONDS = 10 };

struct record_sink {
    int fd;
    struct events events;
    char *who; /* the members that every message starts with */
};

static char *describe_sender(const struct record *record, const char *policy_hash)
{
    char machine[HOST_NAME_MAX + 1] = "";
    if (gethostname(machine, sizeof machine - 1) < 0)
        machine[0] = '\0';
    const struct passwd *user = getpwuid(getuid());
    cleanup_json json_t *who = json_pack(
        "{ss so sI so ss}", "run", record_id(record), "user", store_text(user ? user->pw_name : ""),
        "uid", (json_int_t)getuid(), "machine", store_text(machine), "policy", policy_hash);
    return json_dumps(who, JSON_COMPACT | JSON_EMBED);
}

struct record_sink *record_sink_open(const struct record *record, const char *policy_hash,
                                     struct error *err)
{
    struct record_sink *sink = xcalloc(1, sizeof *sink);
    sink->events = EVENTS_INIT;
    sink->who = describe_sender(record, policy_hash);
    sink->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const struct timeval patience = { SEND_SECONDS, 0 };
    if (sink->fd < 0 ||
        setsockopt(sink->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0)
        error_set(err, errno, "cannot make a socket for syslog");
    else if (events_open(&sink->events,
                         &(struct record_info){ .path = (char *)record_path(record) }, err) == 0)
        return sink;
    record_sink_close(sink);
    return NULL;
}

/* The line's hash comes first, so that it survives a daemon that cuts long messages. Each message
 * is addressed anew, since the daemon may restart during a run. */
static int send_line(const struct record_sink *sink, struct cursor line)
{
    static const struct sockaddr_un daemon = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };
    cleanup_free char *message =
        xasprintf("<%d>riegel[%d]: {%s,\"sha256\":\"%s\",\"event\":%s}", LOG_AUTHPRIV | LOG_INFO,
                  getpid(), sink->who, digest_of(line.at, line.left).hex, (const char *)line.at);
    return TEMP_FAILURE_RETRY(sendto(sink->fd, message, strlen(message), MSG_NOSIGNAL,
                                     (const struct sockaddr *)&daemon, sizeof daemon)) < 0
               ? -1
               : 0;
}

int record_sink_pump(struct record_sink *sink, struct error *err)
{
    int got = 0;
    for (struct cursor line;
         sink && sink->fd >= 0 && (got = events_next(&sink->events, &line, err)) > 0;) {
        if (send_line(sink, line) < 0) {
            error_set(err, errno, "record.sink cannot send to syslog at /dev/log");
            close_fd(&sink->fd); /* the run ends; do not wait again for each of its last lines */
            return error_hint(err, "start systemd-journald or rsyslog");
        }
    }
    return got;
}

void record_sink_close(struct record_sink *sink)
{
    if (!sink)
        return;
    close_fd(&sink->fd);
    events_close(&sink->events);
    free(sink->who);
    free(sink);
}
