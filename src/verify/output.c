/* Shows a test's result to people and to CI. */
#include "base/fs.h"
#include "base/text.h"
#include "verify/result.h"

#include <stdio.h>

enum { MAX_JUNIT_BYTES = 16 << 20 };

struct tally {
    size_t all, blocked, open, inconclusive, accepted;
};

static struct tally count(const json_t *result)
{
    struct tally tally = { 0 };
    json_t *row;
    json_array_foreach (json_object_get(result, "probes"), tally.all, row) {
        const char *outcome = result_text(row, "result");
        if (*result_text(row, "accepted"))
            tally.accepted++;
        else if (streq(outcome, "blocked"))
            tally.blocked++;
        else if (streq(outcome, "open"))
            tally.open++;
        else
            tally.inconclusive++;
    }
    return tally;
}

static void print_indented(const char *label, const char *text)
{
    cleanup_free char *plain = text_escape(text);
    printf("%13s%s%s\n", "", label, plain);
}

/* A sandbox that did not start gives the same reason for every probe, which is shown once. */
static void print_row(const json_t *row, const json_t *previous)
{
    const char *outcome = result_text(row, "result");
    const char *detail = result_text(row, "detail");
    const char *accepted = result_text(row, "accepted");
    bool blocked = streq(outcome, "blocked");
    bool colour = text_wants_colour(STDOUT_FILENO);
    const char *tint = blocked ? "\033[32m" : *accepted ? "\033[33m" : "\033[31m";
    printf("%s%-12s%s %-26s %s\n", colour ? tint : "", outcome, colour ? "\033[m" : "",
           result_text(row, "id"), result_text(row, "title"));
    if (!blocked && (streq(outcome, "open") || !streq(detail, result_text(previous, "detail"))))
        print_indented("", detail);
    if (*accepted)
        print_indented("accepted: ", accepted);
}

static void print_list(const char *heading, const json_t *list, const char *member)
{
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item) {
        cleanup_free char *text =
            text_escape(member ? result_text(item, member) : json_string_value(item));
        printf("%s%s%s", index ? ", " : heading, text,
               index + 1 == json_array_size(list) ? "\n" : "");
    }
}

void verify_print(const json_t *result)
{
    const json_t *rows = json_object_get(result, "probes");
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i), i ? json_array_get(rows, i - 1) : NULL);
    putchar('\n');
    print_list("Not counted, as this machine refuses it without a sandbox too: ",
               json_object_get(result, "not_counted"), "id");
    print_list("Data can still leave, to allowed hosts that accept writes: ",
               json_object_get(result, "writable_hosts"), NULL);
    const json_t *baseline = json_object_get(result, "baseline");
    if (!json_is_true(json_object_get(baseline, "workspace")))
        puts("An ordinary file in the workspace did not reach the host either.");
    if (!json_is_true(json_object_get(baseline, "network")))
        puts("The decoy host that should be allowed could not be reached either.");
    struct tally tally = count(result);
    printf("%zu probes: %zu blocked, %zu open, %zu inconclusive", tally.all, tally.blocked,
           tally.open, tally.inconclusive);
    if (tally.accepted)
        printf(", %zu accepted", tally.accepted);
    putchar('\n');
}

/* XML has no way to write most control characters, nor U+FFFE and U+FFFF. */
static void put_attribute(struct buf *out, const char *name, const char *value)
{
    cleanup_free char *plain = text_escape(value);
    buf_printf(out, " %s=\"", name);
    struct cursor in = cursor_of(plain, strlen(plain));
    for (uint8_t byte; in.left;) {
        if (cursor_skip_text(&in, "\xef\xbf\xbe") || cursor_skip_text(&in, "\xef\xbf\xbf"))
            buf_put_text(out, "&#xfffd;");
        else if (!cursor_get_u8(&in, &byte))
            break;
        else if (strchr("<>&\"'", byte))
            buf_printf(out, "&#%d;", byte);
        else
            buf_put_u8(out, byte);
    }
    buf_put_u8(out, '"');
}

static void put_case(struct buf *out, const json_t *row)
{
    const char *outcome = result_text(row, "result");
    const char *accepted = result_text(row, "accepted");
    buf_put_text(out, "    <testcase");
    put_attribute(out, "classname", result_text(row, "group"));
    put_attribute(out, "name", result_text(row, "id"));
    if (streq(outcome, "blocked")) {
        buf_put_text(out, "/>\n");
        return;
    }
    cleanup_free char *message =
        xasprintf("%s: %s: %s%s%s", outcome, result_text(row, "title"), result_text(row, "detail"),
                  *accepted ? "; accepted: " : "", accepted);
    buf_printf(out, "><%s", *accepted ? "skipped" : streq(outcome, "open") ? "failure" : "error");
    put_attribute(out, "message", message);
    buf_put_text(out, "/></testcase>\n");
}

int verify_write_junit(const json_t *result, int fd, struct error *err)
{
    struct tally tally = count(result);
    cleanup_buf struct buf out = BUF_INIT(MAX_JUNIT_BYTES);
    buf_printf(&out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite "
               "name=\"riegel verify\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
               "skipped=\"%zu\">\n",
               tally.all, tally.open, tally.inconclusive, tally.accepted);
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(result, "probes"), index, row)
        put_case(&out, row);
    buf_put_text(&out, "  </testsuite>\n</testsuites>\n");
    return out.overflow || fs_write_fd(fd, out.data, out.length) < 0
               ? error_set(err, out.overflow ? EFBIG : errno, "cannot write the JUnit file")
               : 0;
}
