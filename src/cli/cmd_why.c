/* riegel why: the latest denials, from inside a cell. */
#include "base/door.h"
#include "base/jsonc.h"
#include "base/text.h"
#include "cli/command.h"

#include <stdio.h>

static const char *const fields[] = { "kind", "target", "rule", "hint" };

static json_t *read_denial(struct cursor *in)
{
    uint64_t sequence;
    uint64_t count;
    if (!cursor_get_u64(in, &sequence) || !cursor_get_u64(in, &count))
        return NULL;
    cleanup_json json_t *denial = json_pack("{sI}", "count", (json_int_t)count);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        cleanup_free char *text = NULL;
        if (!cursor_dup_string(in, &text))
            return NULL;
        cleanup_free char *escaped = text_escape(text);
        json_object_set_new(denial, fields[i], json_string(escaped));
    }
    return json_incref(denial);
}

static const char *field(const json_t *denial, const char *name)
{
    return json_string_value(json_object_get(denial, name));
}

static void print_denials(const json_t *denials)
{
    size_t index;
    const json_t *denial;
    json_array_foreach (denials, index, denial) {
        long long count = json_integer_value(json_object_get(denial, "count"));
        printf("denied %s: %s", field(denial, "kind"), field(denial, "target"));
        if (count > 1)
            printf(" (%lld times)", count);
        printf("\n  rule: %s\n", field(denial, "rule"));
        if (*field(denial, "hint"))
            printf("  next: %s\n", field(denial, "hint"));
    }
    if (json_array_size(denials) == 0)
        puts("riegel has denied nothing in this run.");
    puts("Not listed: files outside the workspace, which are missing or read-only here.\n"
         "'riegel ask --read PATH' asks the user for one.");
}

static int run_why(const struct args *args, struct error *err)
{
    cleanup_buf struct buf request = BUF_INIT(sizeof(uint64_t));
    buf_put_u64(&request, 0);
    struct message reply;
    cleanup_fd int fd = door_call(DOOR_WHY, &request, &reply, err);
    if (fd < 0)
        return -1;
    cleanup_json json_t *denials = json_array();
    while (reply.body.left)
        if (json_array_append_new(denials, read_denial(&reply.body)) < 0)
            return error_set(err, 0, "malformed answer from riegel outside the cell");
    if (args_has(args, "json")) {
        cleanup_json json_t *whole = json_pack("{sO}", "denials", denials);
        json_dumpf(whole, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_denials(denials);
    }
    return 0;
}

const struct command cmd_why = {
    .name = "why",
    .synopsis = "[--json]",
    .summary = "inside a cell: the latest denials, and what to ask for",
    .flags = (const struct flag[]){ { "json", 0, NULL, "print JSON" }, { 0 } },
    .run = run_why,
};
