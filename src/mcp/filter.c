/* Filters the JSON-RPC messages between an MCP client and a server. */
#include "mcp/filter.h"

#include "base/digest.h"
#include "base/text.h"
#include "mcp/json.h"
#include "mcp/query.h"

enum { JSONRPC_PARSE_ERROR = -32700, JSONRPC_INVALID_PARAMS = -32602 };

/* A call, or an entry of a list. */
struct tool {
    json_t *json;     /* the request or the entry, borrowed */
    const char *name; /* NULL if it has no usable name */
    char *refusal;
    bool passes;
};

struct mcp_message {
    enum mcp_sender sender;
    json_t *batch; /* an array, also for a single message */
    bool is_batch;
    struct tool *tools;
    size_t tool_count;
    size_t answered, queried; /* the open query is about the tools from one to the other */
};

/* Go's encoding/json matches keys in any case, and takes U+017F for "s". */
static bool folds_to(const char *key, const char *word)
{
    for (; *word; word++) {
        if (*word == 's' && starts_with(key, "\xc5\xbf"))
            key += 2;
        else if (*key == *word || *key == *word - 'a' + 'A')
            key++;
        else
            return false;
    }
    return *key == '\0';
}

/* Sets *value to the member, or to NULL; fails if another key might be taken for it. */
static int get_member(json_t *object, const char *word, json_t **value, struct error *err)
{
    const char *key;
    json_t *member;
    json_object_foreach (object, key, member)
        if (!streq(key, word) && folds_to(key, word))
            return error_set(err, 0, "a key of the MCP message is '%s' in another case", word);
    *value = json_object_get(object, word);
    return 0;
}

/* The text of a string that holds no NUL, or NULL. */
static const char *plain_text(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static int add_tool(struct mcp_message *message, json_t *json, json_t *named, struct error *err)
{
    json_t *value;
    if (get_member(named, "name", &value, err) < 0)
        return -1;
    if (message->tool_count == MCP_MAX_TOOLS)
        return error_set(err, 0, "the MCP message names more than %d tools", MCP_MAX_TOOLS);
    const char *name = plain_text(value);
    *ARRAY_PUSH(message->tools, message->tool_count) = (struct tool){
        .json = json,
        .name = name && *name && strlen(name) < MCP_MAX_NAME ? name : NULL,
    };
    return 0;
}

static int find_call(struct mcp_message *message, json_t *request, struct error *err)
{
    json_t *method;
    json_t *params;
    if (get_member(request, "method", &method, err) < 0 ||
        get_member(request, "params", &params, err) < 0)
        return -1;
    if (method && !plain_text(method))
        return error_set(err, 0, "the MCP message's method is not plain text");
    bool is_call = method && strcasecmp(plain_text(method), "tools/call") == 0;
    return is_call ? add_tool(message, request, params, err) : 0;
}

/* Any result with a list of tools counts, whatever its id: clients differ in which ids they take
 * to be equal, and on HTTP a result may arrive on another stream than its request. */
static int find_listed(struct mcp_message *message, json_t *response, struct error *err)
{
    json_t *result;
    json_t *tools;
    if (get_member(response, "result", &result, err) < 0 ||
        get_member(result, "tools", &tools, err) < 0)
        return -1;
    size_t i;
    json_t *tool;
    json_array_foreach (tools, i, tool)
        if (add_tool(message, tool, tool, err) < 0)
            return -1;
    return 0;
}

static int find_tools(struct mcp_message *message, struct error *err)
{
    size_t i;
    json_t *item;
    json_array_foreach (message->batch, i, item) {
        if (!json_is_object(item))
            return error_set(err, 0, "an MCP batch may hold only objects");
        if ((message->sender == MCP_FROM_CLIENT ? find_call : find_listed)(message, item, err) < 0)
            return -1;
    }
    return 0;
}

static json_t *load_message(const void *data, size_t length, struct error *err)
{
    if (length > MCP_MAX_MESSAGE) {
        error_set(err, 0, "the MCP message is larger than %d MiB", MCP_MAX_MESSAGE >> 20);
        return NULL;
    }
    json_error_t problem;
    json_t *root = mcp_load_json(data, length, &problem);
    /* The library's own words quote the message, which may hold secrets. */
    if (!root && json_error_code(&problem) == json_error_duplicate_key)
        error_set(err, 0, "the MCP message repeats a key at byte %d", problem.position);
    else if (!root)
        error_set(err, 0, "the MCP message is not valid JSON at byte %d", problem.position);
    return root;
}

struct mcp_message *mcp_parse(enum mcp_sender sender, const void *data, size_t length,
                              struct error *err)
{
    json_t *root = load_message(data, length, err);
    if (!root)
        return NULL;
    struct mcp_message *message = xcalloc(1, sizeof *message);
    message->sender = sender;
    message->is_batch = json_is_array(root);
    message->batch = message->is_batch ? root : json_pack("[o]", root);
    if (find_tools(message, err) == 0)
        return message;
    mcp_free(message);
    return NULL;
}

void mcp_free(struct mcp_message *message)
{
    if (!message)
        return;
    for (size_t i = 0; i < message->tool_count; i++)
        free(message->tools[i].refusal);
    free(message->tools);
    json_decref(message->batch);
    free(message);
}

/* All that the model reads is pinned: a schema's fields have descriptions too. */
static void put_definition(json_t *tool, struct buf *query)
{
    cleanup_json json_t *definition = json_copy(tool);
    json_object_del(definition, "_meta");
    cleanup_free char *text = json_dumps(definition, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        abort();
    buf_put_string(query, digest_of(text, strlen(text)).hex);
    const char *description = json_string_value(json_object_get(tool, "description"));
    char excerpt[MCP_MAX_EXCERPT];
    text_copy(excerpt, sizeof excerpt, description ? description : "");
    buf_put_string(query, excerpt);
}

bool mcp_next_query(struct mcp_message *message, const char *server, struct buf *query)
{
    enum { LARGEST_ENTRY = 12 + MCP_MAX_NAME + sizeof(struct digest) + MCP_MAX_EXCERPT };
    while (message->answered < message->tool_count && !message->tools[message->answered].name)
        message->answered++;
    buf_reset(query);
    buf_put_string(query, server);
    size_t next = message->answered;
    for (; next < message->tool_count && message->tools[next].name; next++) {
        if (next - message->answered == MCP_QUERY_TOOLS ||
            query->length + LARGEST_ENTRY > MCP_MAX_QUERY)
            break;
        buf_put_string(query, message->tools[next].name);
        if (message->sender == MCP_FROM_SERVER) {
            put_definition(message->tools[next].json, query);
        } else {
            buf_put_string(query, "");
            buf_put_string(query, "");
        }
    }
    message->queried = next;
    return next > message->answered;
}

int mcp_take_answer(struct mcp_message *message, struct cursor answer, struct error *err)
{
    for (; message->answered < message->queried; message->answered++) {
        struct tool *tool = &message->tools[message->answered];
        if (!cursor_dup_string(&answer, &tool->refusal))
            return error_set(err, 0, "malformed answer about MCP tools");
        tool->passes = tool->refusal[0] == '\0';
    }
    return answer.left == 0 ? 0 : error_set(err, 0, "malformed answer about MCP tools");
}

static int put_bytes(const char *data, size_t length, void *out)
{
    buf_put(out, data, length);
    return 0;
}

static void put_json(const json_t *json, struct buf *out)
{
    if (json)
        json_dump_callback(json, put_bytes, out, JSON_COMPACT);
}

static json_t *error_response(json_t *id, int code, const char *why)
{
    cleanup_free char *escaped = text_escape(why);
    return json_pack("{s:s, s:O?, s:{s:i, s:s+}}", "jsonrpc", "2.0", "id", id, "error", "code",
                     code, "message", "riegel: ", escaped);
}

/* A failed result, unlike a protocol error, is something that every client shows to the model. */
static json_t *refusal_response(const struct tool *call, json_t *id)
{
    if (!call->name)
        return error_response(id, JSONRPC_INVALID_PARAMS, "the call has no usable tool name");
    cleanup_free char *why = text_escape(call->refusal ? call->refusal : "the call was not judged");
    return json_pack("{s:s, s:O, s:{s:[{s:s, s:s+}], s:b}}", "jsonrpc", "2.0", "id", id, "result",
                     "content", "type", "text", "text", "riegel: ", why, "isError", 1);
}

/* Takes the refused tools out of an array. `next` walks through the message's tools in step. */
static void remove_refused(const struct mcp_message *message, json_t *array, size_t *next)
{
    for (size_t i = 0; i < json_array_size(array) && *next < message->tool_count;) {
        const struct tool *tool = &message->tools[*next];
        bool is_tool = tool->json == json_array_get(array, i);
        *next += is_tool;
        if (is_tool && !tool->passes)
            json_array_remove(array, i);
        else
            i++;
    }
}

static void put_batch(const struct mcp_message *message, const json_t *batch, struct buf *out)
{
    if (json_array_size(batch) > 0)
        put_json(message->is_batch ? batch : json_array_get(batch, 0), out);
}

static void refuse_calls(struct mcp_message *message, struct buf *reply)
{
    cleanup_json json_t *responses = json_array();
    for (size_t i = 0; i < message->tool_count; i++) {
        const struct tool *call = &message->tools[i];
        json_t *id = json_object_get(call->json, "id");
        if (!call->passes && id)
            json_array_append_new(responses, refusal_response(call, id));
    }
    put_batch(message, responses, reply);
    size_t next = 0;
    remove_refused(message, message->batch, &next);
}

static void withhold_listed(struct mcp_message *message)
{
    size_t next = 0;
    size_t i;
    json_t *item;
    json_array_foreach (message->batch, i, item)
        remove_refused(message, json_object_get(json_object_get(item, "result"), "tools"), &next);
}

bool mcp_finish(struct mcp_message *message, struct buf *forward, struct buf *reply)
{
    bool all_pass = true;
    for (size_t i = 0; i < message->tool_count; i++)
        all_pass &= message->tools[i].passes;
    if (all_pass)
        return false;
    if (message->sender == MCP_FROM_CLIENT)
        refuse_calls(message, reply);
    else
        withhold_listed(message);
    put_batch(message, message->batch, forward);
    return true;
}

void mcp_put_parse_error(const struct error *err, struct buf *reply)
{
    cleanup_json json_t *response = error_response(NULL, JSONRPC_PARSE_ERROR, err->message);
    put_json(response, reply);
}
