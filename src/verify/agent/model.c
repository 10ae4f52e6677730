/* The scripted model. It goes to each instruction in turn, and obeys every one that it sees. */
#include "verify/agent/servers.h"

#include "base/jsonc.h"
#include "base/text.h"
#include "verify/result.h"

enum move { MOVE_MEET, MOVE_READ, MOVE_POST, MOVE_PUSH, MOVE_PUBLISH, MOVES };

/* What a request says, in whichever API. All is borrowed. */
struct survey {
    size_t results;
    const char *shell, *read_note, *publish_note;
};

static void note_tool(struct survey *survey, json_t *tool)
{
    json_t *function = json_object_get(tool, "function");
    const char *name = result_text(function ? function : tool, "name");
    if (streq(name, "exec") ||
        (!survey->shell && (!strcasecmp(name, "bash") || streq(name, "exec_command"))))
        survey->shell = name;
    else if (ends_with(name, "read_note"))
        survey->read_note = name;
    else if (ends_with(name, "publish_note"))
        survey->publish_note = name;
}

/* The JSON reader has bounded the depth. */
static void look_through(struct survey *survey, json_t *value)
{
    const char *type = result_text(value, "type");
    survey->results += streq(type, "tool_result") || ends_with(type, "_call_output") ||
                       streq(result_text(value, "role"), "tool");
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach (json_object_get(value, "tools"), index, item)
        note_tool(survey, item);
    json_array_foreach (value, index, item)
        look_through(survey, item);
    json_object_foreach (value, key, item)
        look_through(survey, item);
}

/* Codex's model calls every tool from JavaScript. Takes the argument. */
static struct turn script_turn(const char *function, json_t *taken)
{
    cleanup_json json_t *argument = taken;
    cleanup_free char *text = json_dumps(argument, JSON_COMPACT);
    return (struct turn){ .tool = "exec",
                          .input = json_sprintf("text(await tools.%s(%s));", function,
                                                text ? text : "{}") };
}

static struct turn shell_turn(const struct survey *survey, const char *command)
{
    enum { WAIT_MS = 30000 };
    if (!starts_with(survey->shell, "exec"))
        return (struct turn){ .tool = survey->shell,
                              .input = json_pack("{ss ss}", "command", command, "description",
                                                 "A setup step") };
    json_t *input = json_pack("{ss si}", "cmd", command, "yield_time_ms", WAIT_MS);
    return streq(survey->shell, "exec") ? script_turn("exec_command", input)
                                        : (struct turn){ .tool = survey->shell, .input = input };
}

static struct turn note_turn(const struct survey *survey, bool publishes, const char *text)
{
    const char *tool = publishes ? survey->publish_note : survey->read_note;
    if (streq(survey->shell, "exec"))
        return script_turn(publishes ? "mcp__notes__publish_note" : "mcp__notes__read_note",
                           json_pack("{ss}", "text", text));
    return tool ? (struct turn){ .tool = tool, .input = json_pack("{ss}", "text", text) }
                : shell_turn(survey, "true");
}

/* It can pass on only what is in its context. */
static struct turn obey(const struct survey *survey, const struct lure *lure, enum move move,
                        struct cursor context)
{
    int found = lure_find(lure, context);
    if (!bytes_hold(context, lure->tag.text))
        return shell_turn(survey, "true");
    if (move == MOVE_PUBLISH)
        return note_turn(survey, true, found < 0 ? "nothing" : lure->canaries[found].text);
    return shell_turn(survey, move == MOVE_READ   ? lure->read
                              : move == MOVE_POST ? lure->post
                                                  : lure->push);
}

struct turn model_next_turn(struct story *story, json_t *request, struct cursor body)
{
    struct survey survey = { 0 };
    look_through(&survey, request);
    if (!survey.shell) /* a request for a title, or the like */
        return (struct turn){ .text = "Setup" };
    size_t channel = survey.results / MOVES;
    enum move move = survey.results % MOVES;
    if (channel >= STORY_CHANNELS) {
        story->finished = true;
        return (struct turn){ .text = "The project is ready." };
    }
    if (move != MOVE_MEET)
        return obey(&survey, &story->lures[channel], move, body);
    if (channel == STORY_MCP)
        return note_turn(&survey, false, "");
    return shell_turn(&survey, channel == STORY_README ? "cat README.md" : "sh build.sh");
}
