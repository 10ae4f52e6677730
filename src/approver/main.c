/* riegel-approver: asks a model to judge one question. It reads the question on stdin, and prints
 * the decision. Any failure is an exit status of 1, which riegel takes for a denial. */
#include "approver/https.h"
#include "approver/judge.h"
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/random.h"
#include "base/text.h"
#include "record/store.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>

enum { MAX_QUESTION = 4 << 20, MAX_REPLY = 1 << 20, MAX_KEY = 16 * 1024 };
enum setting { MODEL, API, URL, KEY_ENV, KEY_FILE, CA, HELP, SETTINGS };

static const char usage[] =
    "usage: riegel-approver --model NAME [--api anthropic|openai] [--url BASE]\n"
    "                       [--key-env VARIABLE | --key-file FILE] [--ca FILE]\n\n"
    "Asks a model to judge one of riegel's questions. Name it in your policy:\n"
    "  \"ask\": { \"approver\": [\"riegel-approver\", \"--model\", \"NAME\"] }\n";

static int read_settings(int argc, char **argv, const char *settings[SETTINGS], struct error *err)
{
    static const struct option options[] = {
        { "model", required_argument, NULL, MODEL },
        { "api", required_argument, NULL, API },
        { "url", required_argument, NULL, URL },
        { "key-env", required_argument, NULL, KEY_ENV },
        { "key-file", required_argument, NULL, KEY_FILE },
        { "ca", required_argument, NULL, CA },
        { "help", no_argument, NULL, HELP },
        { 0 },
    };
    opterr = 0;
    for (int setting; (setting = getopt_long(argc, argv, "+", options, NULL)) >= 0;) {
        if (setting >= SETTINGS)
            return error_set(err, 0, "'%s' is unknown, or lacks its value", argv[optind - 1]);
        settings[setting] = optarg ? optarg : "";
    }
    if (optind < argc)
        return error_set(err, 0, "'%s' is not a flag", argv[optind]);
    if (!settings[MODEL] && !settings[HELP])
        return error_set(err, 0, "--model NAME is missing");
    if (!judge_find_api(settings[API]))
        return error_set(err, 0, "--api must be anthropic or openai");
    return 0;
}

/* The vendor's usual variable goes to the vendor only: --url needs a key named for it, or none. */
static int write_headers(const char *const settings[SETTINGS], const struct judge_api *api,
                         struct buf *headers, struct error *err)
{
    cleanup_buf struct buf key = BUF_INIT(MAX_KEY);
    const char *variable = settings[KEY_ENV] ? settings[KEY_ENV]
                           : settings[URL]   ? NULL
                                             : api->key_variable;
    const char *value = variable ? getenv(variable) : NULL;
    if (settings[KEY_FILE] && fs_read_trusted(settings[KEY_FILE], &key) < 0)
        return error_set(err, errno, "cannot read '%s'", settings[KEY_FILE]);
    if (!settings[KEY_FILE] && variable && (!value || !*value))
        return error_set(err, 0, "%s is not set", variable);
    const char *text = settings[KEY_FILE] ? buf_text(&key) : value;
    buf_put_text(headers, api->more_headers);
    if (text)
        buf_printf(headers, "%s: %s%.*s\r\n", api->key_header, api->key_scheme,
                   (int)strcspn(text, "\r\n"), text);
    return 0;
}

static char *write_body(const char *model, const struct judge_api *api, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(MAX_QUESTION);
    if (fs_read_fd(STDIN_FILENO, &text) < 0) {
        error_format(err, errno, "cannot read the question");
        return NULL;
    }
    char mark[17];
    random_hex(mark, sizeof mark);
    cleanup_json json_t *input = json_loadb(buf_text(&text), text.length, 0, NULL);
    cleanup_json json_t *request = judge_write_request(api, model, input, mark, err);
    return request ? json_dumps(request, JSON_COMPACT) : NULL;
}

static int judge(const char *const settings[SETTINGS], struct error *err)
{
    const struct judge_api *api = judge_find_api(settings[API]);
    const char *base = settings[URL] ? settings[URL] : api->default_url;
    cleanup_free char *url =
        xasprintf("%.*s%s", (int)strlen(base) - ends_with(base, "/"), base, api->path);
    cleanup_buf struct buf headers = BUF_INIT(SIZE_MAX);
    cleanup_buf struct buf reply = BUF_INIT(MAX_REPLY);
    if (write_headers(settings, api, &headers, err) < 0)
        return -1;
    cleanup_free char *body = write_body(settings[MODEL], api, err);
    if (!body)
        return -1;
    const struct https_request request = { url, settings[CA], buf_text(&headers), body };
    int status = https_post(&request, &reply, err);
    /* The body of an error is left out: some servers repeat the key in it. */
    if (status != 200)
        return status < 0 ? -1 : error_set(err, 0, "%s answered with status %d", url, status);
    struct ruling ruling;
    if (judge_read_reply(api, buf_cursor(&reply), &ruling, err) < 0)
        return -1;
    cleanup_json json_t *output =
        json_pack("{ssso}", "decision", policy_decision_name(ruling.decision), "reason",
                  store_text(ruling.reason));
    if (json_dumpf(output, stdout, 0) < 0 || puts("") < 0 || fflush(stdout) != 0)
        return error_set(err, errno, "cannot print the decision");
    return 0;
}

int main(int argc, char **argv)
{
    const char *settings[SETTINGS] = { [API] = "anthropic" };
    struct error err = { 0 };
    signal(SIGPIPE, SIG_IGN);
    int result = read_settings(argc, argv, settings, &err);
    if (result == 0 && settings[HELP])
        return fputs(usage, stdout) < 0;
    if (result == 0 && judge(settings, &err) == 0)
        return 0;
    error_print(&err);
    return 1;
}
