/* Opens a link from the cell in the user's browser, if the user agrees. */
#include "run/links.h"

#include "base/inside.h"
#include "base/spawn.h"
#include "base/text.h"
#include "policy/net.h"
#include "record/event.h"
#include "run/ask.h"
#include "run/door.h"
#include "run/publish.h"

#define OPENER INSIDE_DIR "/bin/xdg-open"

enum { LINK_MAX = 2048, LAUNCH_TIMEOUT_MS = 5000 };

struct link {
    struct run *run;
    int caller_fd;
    char text[LINK_MAX + 1];
    struct url url;
    uint16_t port; /* of the cell, which the browser will need; or 0 */
};

static void link_free(struct link *link)
{
    close_fd(&link->caller_fd);
    url_free(&link->url);
    free(link);
}

static bool is_web(const struct url *url)
{
    return streq(url->scheme, "http") || streq(url->scheme, "https");
}

/* What the user reads must be what the browser does, so nothing that browsers repair passes. */
static int read_link(struct link *link, struct cursor body, struct error *err)
{
    if (!cursor_get_string(&body, link->text, sizeof link->text))
        return error_set(err, 0, "a link may be %d bytes long", LINK_MAX);
    for (const char *at = link->text; *at; at++)
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~' || strchr("\\\"`<>", *at))
            return error_set(err, 0, "a link must be plain ASCII; percent-encode the rest");
    if (!starts_with(link->text, "http://") && !starts_with(link->text, "https://"))
        return error_set(err, 0, "only http and https links can be opened from a cell");
    if (url_parse(&link->url, link->text, err) < 0)
        return -1;
    return link->url.userinfo ? error_set(err, 0, "a link may not hold a user name") : 0;
}

static uint16_t loopback_port(const struct url *url)
{
    return is_web(url) && host_equal(url->host, "localhost") ? url->port : 0;
}

/* The link's own port on localhost, or the one to which an OAuth login will send the browser. */
static uint16_t needed_port(const struct url *url)
{
    cleanup_strv struct strv fields = { 0 };
    strv_split(&fields, url->query ? url->query : "", '&');
    for (size_t i = 0; i < fields.count; i++) {
        if (!starts_with(fields.items[i], "redirect_uri="))
            continue;
        cleanup_free char *text = url_decode(fields.items[i] + strlen("redirect_uri="));
        cleanup_url struct url callback = { 0 };
        struct error unused;
        if (url_parse(&callback, text, &unused) == 0 && loopback_port(&callback))
            return callback.port;
    }
    return loopback_port(url);
}

/* Without the query, which a record never holds. */
static void record(const struct link *link, enum record_decision decision, const char *rule)
{
    cleanup_free char *target = xasprintf("open %.*s", (int)strcspn(link->text, "?#"), link->text);
    run_record(link->run,
               &(struct record_event){
                   .kind = RECORD_NET, .decision = decision, .target = target, .rule = rule });
}

/* A browser that starts now must outlive the run, so a shell leaves it behind. */
static int launch_browser(const struct run *run, const char *url, struct error *err)
{
    cleanup_free char *opener = spawn_find(&run->places, "xdg-open", err);
    if (!opener)
        return -1;
    cleanup_strv struct strv environment = { 0 };
    spawn_environment(&run->places, &environment);
    const struct spawn shell = {
        .path = "/bin/sh",
        .argv = (const char *[]){ "sh", "-c", "\"$0\" \"$1\" >/dev/null &", opener, url, NULL },
        .envp = (const char *const *)environment.items,
        .own_session = true,
    };
    return spawn_capture(&shell, NULL, &BUF_INIT(0), LAUNCH_TIMEOUT_MS, err) < 0 ? -1 : 0;
}

static void on_answer(void *context, const struct ask_answer *answer)
{
    struct link *link = context;
    struct error err;
    record(link, answer->allowed ? RECORD_ALLOW : RECORD_DENY, "links");
    if (answer->allowed && link->port && run_publish_port(link->run, link->port, &err) < 0)
        say("the browser will not reach the cell's port %u: %s", link->port, err.message);
    if (!answer->allowed)
        error_set(&err, 0, "the link was not opened (%s): %s", answer->why, link->text);
    if (answer->allowed && launch_browser(link->run, link->text, &err) == 0)
        run_door_reply(link->caller_fd, NULL);
    else
        run_door_refuse(link->caller_fd, &err);
    link_free(link);
}

/* A link carries data out like any request, so a deny rule or a lock holds for it too. */
static int check_policy(const struct link *link, struct error *err)
{
    cleanup_free char *host = host_with_port(link->url.host, link->url.port);
    const struct policy *policy = link->run->policy;
    if (loopback_port(&link->url) ||
        policy_check_host(policy, link->url.host, link->url.port).decision == POLICY_ALLOW ||
        policy_grant_check(policy, &(struct policy_grant){ GRANT_NET_READ, host }, LAYER_GRANT,
                           err) == 0)
        return 0;
    record(link, RECORD_DENY, err->message);
    return error_wrap(err, "the link cannot be opened");
}

static void on_open(struct run *run, int fd, struct cursor body)
{
    struct link *link = xcalloc(1, sizeof *link);
    link->run = run;
    link->caller_fd = fd;
    struct error err;
    if (read_link(link, body, &err) < 0 || check_policy(link, &err) < 0) {
        run_door_refuse(fd, &err);
        link_free(link);
        return;
    }
    link->port = needed_port(&link->url);
    cleanup_free char *detail =
        link->port ? xasprintf("This also publishes the cell's port %u.", link->port) : NULL;
    run_ask(run,
            &(struct ask_question){
                .kind = ASK_LINK, .subject = link->text, .detail = detail, .rule = "links" },
            on_answer, link);
}

static int prepare(struct run *run, struct error *err)
{
    (void)err;
    cell_plan_add(&run->plan, CELL_SYMLINK, OPENER, "riegel", 0);
    if (!cell_plan_getenv(&run->plan, "BROWSER"))
        cell_plan_setenv(&run->plan, "BROWSER", OPENER);
    run_door_on(run, DOOR_OPEN, on_open);
    return 0;
}

const struct run_part links_part = { .prepare = prepare };
