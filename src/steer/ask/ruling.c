/* Reads what an approver has printed. */
#include "steer/ask/ruling.h"

#include "base/jsonc.h"
#include "base/text.h"

#define SPACE " \t\r\n"

static bool settle(struct ruling *ruling, struct cursor word, const char *reason)
{
    text_copy(ruling->reason, sizeof ruling->reason, reason ? reason : "");
    for (ruling->decision = POLICY_ALLOW; ruling->decision < POLICY_DENY; ruling->decision++)
        if (cursor_equals(word, policy_decision_name(ruling->decision)))
            return true;
    return cursor_equals(word, policy_decision_name(POLICY_DENY));
}

static bool parse_object(struct ruling *ruling, const char *text)
{
    cleanup_json json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    const char *word = json_string_value(json_object_get(object, "decision"));
    return word && settle(ruling, cursor_of(word, strlen(word)),
                          json_string_value(json_object_get(object, "reason")));
}

static bool parse_line(struct ruling *ruling, char *text)
{
    char *end = text + strcspn(text, "\r\n");
    if (end[strspn(end, SPACE)])
        return false; /* a second line might say the opposite */
    *end = '\0';
    size_t length = strcspn(text, ":" SPACE);
    return settle(ruling, cursor_of(text, length),
                  text + length + strspn(text + length, ":" SPACE));
}

bool ruling_parse(struct ruling *ruling, struct cursor text)
{
    char copy[RULING_MAX_BYTES + 1];
    *ruling = (struct ruling){ .decision = POLICY_DENY };
    if (!cursor_to_text(text, copy, sizeof copy))
        return false;
    char *start = copy + strspn(copy, SPACE);
    return *start == '{' ? parse_object(ruling, start) : parse_line(ruling, start);
}
