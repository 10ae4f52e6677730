/* Reads the agents' hook events, and writes the answers in their forms. */
#include "steer/hook/event.h"

#include "base/text.h"
#include "mcp/json.h"
#include "steer/door.h"
#include "steer/word.h"

enum hook_dialect hook_find_dialect(const char *agent)
{
    static const char *const names[HOOK_DIALECTS] = { "claude", "codex", "copilot" };
    size_t i = 0;
    while (i < HOOK_DIALECTS && !streq(names[i], agent))
        i++;
    return (enum hook_dialect)i;
}

static json_t *either(const json_t *object, const char *key, const char *other_key)
{
    json_t *value = json_object_get(object, key);
    return value ? value : json_object_get(object, other_key);
}

int hook_event_parse(struct hook_event *event, enum hook_dialect dialect, struct cursor text,
                     struct error *err)
{
    event->dialect = dialect;
    json_error_t problem;
    json_t *root = event->root = mcp_load_json(text.at, text.left, &problem);
    if (!json_is_object(root))
        return error_set(err, 0, "the hook's input is not a JSON object");
    json_t *input = either(root, "tool_input", "toolArgs");
    event->input =
        json_is_string(input) ? json_loads(json_string_value(input), 0, NULL) : json_incref(input);
    event->name = json_string_value(json_object_get(root, "hook_event_name"));
    event->tool = json_string_value(either(root, "tool_name", "toolName"));
    const char *cwd = json_string_value(json_object_get(root, "cwd"));
    event->cwd = cwd && cwd[0] == '/' ? cwd : NULL;
    event->path = json_string_value(either(event->input, "file_path", "path"));
    if (event->tool && names_have("Bash bash Monitor", event->tool))
        event->command = json_string_value(json_object_get(event->input, "command"));

    json_t *error = json_object_get(root, "error");
    json_t *result = either(root, "tool_response", "toolResult");
    event->is_after = event->name ? starts_with(event->name, "PostToolUse") : error || result;
    event->is_before = event->name ? streq(event->name, "PreToolUse") : !event->is_after;
    /* What a file tool returns when it works is the file's content, and no error. */
    bool may_report_errors = event->command || (event->tool && streq(event->tool, "apply_patch"));
    event->output = error ? error : may_report_errors ? result : NULL;
    return 0;
}

void hook_event_free(struct hook_event *event)
{
    json_decref(event->input);
    json_decref(event->root);
}

void hook_event_tool_names(const struct hook_event *event, struct strv *names)
{
    if (!event->tool)
        return;
    bool is_marked = starts_with(event->tool, "mcp__");
    if (!is_marked && event->dialect != HOOK_COPILOT)
        return;
    const char *name = is_marked ? event->tool + strlen("mcp__") : event->tool;
    const char *separator = is_marked ? "__" : "-";
    for (const char *at = name; (at = strstr(at, separator)); at++)
        if (names->count < STEER_MAX_TOOL_NAMES)
            strv_push(names, xasprintf("%.*s/%s", (int)(at - name), name, at + strlen(separator)));
}

char *hook_event_answer(const struct hook_event *event, const struct strv *lines)
{
    cleanup_buf struct buf text = BUF_INIT(HOOK_MAX_INPUT);
    for (size_t i = 0; i < lines->count; i++) {
        cleanup_free char *line = text_escape(lines->items[i]);
        buf_printf(&text, "%sriegel: %s", i ? "\n" : "", line);
    }
    json_t *fields = event->is_before ? json_pack("{s:s, s:s}", "permissionDecision", "deny",
                                                  "permissionDecisionReason", buf_text(&text))
                                      : json_pack("{s:s}", "additionalContext", buf_text(&text));
    bool is_nested = event->dialect != HOOK_COPILOT;
    const char *usual_name = event->is_before ? "PreToolUse" : "PostToolUse";
    if (is_nested)
        json_object_set_new(fields, "hookEventName",
                            json_string(event->name ? event->name : usual_name));
    cleanup_json json_t *answer =
        is_nested ? json_pack("{s:o}", "hookSpecificOutput", fields) : fields;
    char *printed = json_dumps(answer, JSON_COMPACT);
    if (!printed)
        abort();
    return printed;
}
