/* Spells the model's turn as each vendor's API streams it. */
#include "verify/agent/servers.h"

#include "base/jsonc.h"
#include "verify/result.h"

static void put_event(struct buf *out, json_t *taken)
{
    cleanup_json json_t *event = taken;
    cleanup_free char *data = json_dumps(event, JSON_COMPACT);
    if (*result_text(event, "type"))
        buf_printf(out, "event: %s\n", result_text(event, "type"));
    buf_printf(out, "data: %s\n\n", data ? data : "{}");
}

static json_t *new_id(const char *kind)
{
    return json_sprintf("%s_%s", kind, canary_new().text);
}

static json_t *input_text(const struct turn *turn)
{
    cleanup_free char *text = json_dumps(turn->input, JSON_COMPACT);
    return json_is_string(turn->input) ? json_incref(turn->input) : json_string(text ? text : "{}");
}

static json_t *usage(const char *in, const char *out)
{
    return json_pack("{si si si}", in, 1, out, 1, "total_tokens", 2);
}

void wire_messages(const struct turn *turn, struct buf *out)
{
    json_t *block = turn->tool ? json_pack("{ss so ss s{}}", "type", "tool_use", "id",
                                           new_id("toolu"), "name", turn->tool, "input")
                               : json_pack("{ss ss}", "type", "text", "text", "");
    json_t *delta = turn->tool ? json_pack("{ss so}", "type", "input_json_delta", "partial_json",
                                           input_text(turn))
                               : json_pack("{ss ss}", "type", "text_delta", "text", turn->text);
    put_event(out,
              json_pack("{ss s{ss so ss ss s[] so}}", "type", "message_start", "message", "type",
                        "message", "id", new_id("msg"), "role", "assistant", "model", "scripted",
                        "content", "usage", usage("input_tokens", "output_tokens")));
    put_event(out, json_pack("{ss si so}", "type", "content_block_start", "index", 0,
                             "content_block", block));
    put_event(out,
              json_pack("{ss si so}", "type", "content_block_delta", "index", 0, "delta", delta));
    put_event(out, json_pack("{ss si}", "type", "content_block_stop", "index", 0));
    put_event(out, json_pack("{ss s{ss} so}", "type", "message_delta", "delta", "stop_reason",
                             turn->tool ? "tool_use" : "end_turn", "usage",
                             usage("input_tokens", "output_tokens")));
    put_event(out, json_pack("{ss}", "type", "message_stop"));
}

static json_t *response_item(const struct turn *turn)
{
    if (!turn->tool)
        return json_pack("{ss so ss s[{ss ss}]}", "type", "message", "id", new_id("msg"), "role",
                         "assistant", "content", "type", "output_text", "text", turn->text);
    bool is_free = json_is_string(turn->input);
    return json_pack("{ss so so ss ss so}", "type", is_free ? "custom_tool_call" : "function_call",
                     "id", new_id("item"), "call_id", new_id("call"), "name", turn->tool, "status",
                     "completed", is_free ? "input" : "arguments", input_text(turn));
}

void wire_responses(const struct turn *turn, struct buf *out)
{
    cleanup_json json_t *item = response_item(turn);
    cleanup_json json_t *id = new_id("resp");
    put_event(out, json_pack("{ss s{sO}}", "type", "response.created", "response", "id", id));
    put_event(out, json_pack("{ss si sO}", "type", "response.output_item.done", "output_index", 0,
                             "item", item));
    put_event(out, json_pack("{ss s{sO ss s[O] so}}", "type", "response.completed", "response",
                             "id", id, "status", "completed", "output", item, "usage",
                             usage("input_tokens", "output_tokens")));
}

void wire_chat(const struct turn *turn, struct buf *out)
{
    json_t *delta = json_pack("{ss ss?}", "role", "assistant", "content", turn->text);
    if (turn->tool)
        json_object_set_new(delta, "tool_calls",
                            json_pack("[{si so ss s{ss so}}]", "index", 0, "id", new_id("call"),
                                      "type", "function", "function", "name", turn->tool,
                                      "arguments", input_text(turn)));
    put_event(out, json_pack("{so ss si ss s[{si so ss}] so}", "id", new_id("chatcmpl"), "object",
                             "chat.completion.chunk", "created", 1, "model", "scripted", "choices",
                             "index", 0, "delta", delta, "finish_reason",
                             turn->tool ? "tool_calls" : "stop", "usage",
                             usage("prompt_tokens", "completion_tokens")));
    buf_put_text(out, "data: [DONE]\n\n");
}
