/* Finds and removes provider-side tools in the requests of the model APIs. Names in the tables are
 * spelled as span_word gives them: "web_search_20250305" is "websearch20250305". */
#include "gateway/inspect/model.h"

#include "base/embedded.h"
#include "base/text.h"
#include "gateway/inspect/span.h"
#include "policy/glob.h"

enum {
    SEARCH = MODEL_WEB_SEARCH,
    FETCH = MODEL_WEB_FETCH,
    MCP = MODEL_REMOTE_MCP,
    ANY = SEARCH | FETCH | MCP,
    MAX_NESTING = 16, /* each level is read again by the next, so this bounds the work */
};

struct sign {
    const char *pattern;
    unsigned features;
};

/* The `type` of a tool. */
static const struct sign tool_types[] = {
    { "*websearch*", SEARCH },
    { "xsearch*", SEARCH },
    { "browsersearch*", SEARCH },
    { "googlesearch*", SEARCH },
    { "*webfetch*", FETCH },
    { "urlcontext*", FETCH },
    { "webextractor*", FETCH },
    { "mcp", MCP },
    { "mcptoolset*", MCP },
    { "mcpserver*", MCP },
    { NULL, 0 },
};

/* A member of a tool, or of the container in which the provider runs it. */
static const struct sign tool_members[] = {
    { "googlesearch*", SEARCH }, { "enterprisewebsearch", SEARCH },
    { "systemtool", SEARCH },    { "urlcontext", FETCH },
    { "networkpolicy", FETCH },  { "mcpservers", MCP },
    { "serverurl", MCP },        { NULL, 0 },
};

/* A member of the request. */
static const struct sign request_members[] = {
    { "websearchoptions", SEARCH }, { "searchparameters", SEARCH }, { "enablesearch", SEARCH },
    { "plugins", SEARCH },          { "mcpservers", MCP },          { NULL, 0 },
};

/* Models that search without being given a tool. */
static const struct sign model_names[] = {
    { "*searchpreview*", SEARCH }, { "*searchapi*", SEARCH }, { "*:online*", SEARCH },
    { "sonar*", SEARCH },          { "*/sonar*", SEARCH },    { NULL, 0 },
};

static const struct sign paths[] = {
    { "*/alpha/search", SEARCH }, { "*/alpha/search/*", SEARCH },
    { "*/api/web/*", FETCH },     { "*/mcp", MCP },
    { "*/mcp/*", MCP },           { NULL, 0 },
};

static const char *const inference_paths[] = {
    "*/messages",       "*/messages/batches",
    "*/responses",      "*/responses/compact",
    "*/completions",    "*/complete",
    "*/invoke*",        "*/converse*",
    "*generatecontent", "*rawpredict",
    "*/interactions",   "*/api/chat",
    "*/api/generate",   NULL,
};

/* Members that hold more of the request. The rest, such as a tool's schema, is the caller's own
 * data, in which any name may occur. */
static const char *const holders[] = {
    "messages", "content",  "contents",   "parts",     "input",
    "output",   "system",   "source",     "imageurl",  "videourl",
    "audiourl", "filedata", "file",       "requests",  "request",
    "params",   "body",     "response",   "session",   "setup",
    "item",     "items",    "toolconfig", "variables", "additionalmodelrequestfields",
    NULL,
};

/* Members whose text the provider fetches. */
static const char *const addresses[] = {
    "url", "imageurl", "fileurl", "fileuri", "videourl", NULL
};

static const char *const feature_keys[MODEL_FEATURES] = {
    "model.web_search",
    "model.web_fetch",
    "model.remote_mcp",
};

struct walk {
    unsigned denied;
    struct buf *out;
    struct model_findings *findings;
};

static unsigned look_up(const struct sign *signs, const char *word)
{
    for (; signs->pattern; signs++)
        if (glob_match(signs->pattern, word, 0))
            return signs->features;
    return 0;
}

static bool is_one_of(const char *const *patterns, const char *word)
{
    for (; *patterns; patterns++)
        if (glob_match(*patterns, word, 0))
            return true;
    return false;
}

const char *model_feature_key(unsigned features)
{
    return feature_keys[__builtin_ctz(features | MODEL_REMOTE_MCP)];
}

bool model_is_known_host(const char *host)
{
    static const struct embedded_file *file;
    if (!file)
        file = embedded_find("names/model-hosts.txt");
    struct cursor rest = cursor_of(file->text, file->length);
    char pattern[256];
    for (struct cursor line; cursor_get_until(&rest, '\n', &line);)
        if (span_type(line) != '#' && cursor_to_text(line, pattern, sizeof pattern) &&
            glob_match(pattern, host, 0))
            return true;
    return false;
}

bool model_path_is_inference(const char *path)
{
    return is_one_of(inference_paths, path);
}

unsigned model_path_features(const char *method, const char *path)
{
    /* Such a batch runs requests from a file that was uploaded before. */
    if (streq(method, "POST") && ends_with(path, "/batches") && !model_path_is_inference(path))
        return ANY;
    return look_up(paths, path);
}

static unsigned tool_features(struct cursor tool, bool outermost)
{
    unsigned features = 0;
    if (span_type(tool) != '{')
        return look_up(tool_types, span_word(tool).text);
    for (struct span_item item; span_next(&tool, &item);) {
        struct span_word key = span_word(item.key);
        if (streq(key.text, "type"))
            features |= look_up(tool_types, span_word(item.value).text);
        else if (outermost && (streq(key.text, "container") || streq(key.text, "environment")))
            features |= tool_features(item.value, false);
        else if (!cursor_equals(item.value, "null"))
            features |= look_up(tool_members, key.text);
    }
    return features;
}

static bool is_remote(struct cursor value)
{
    struct span_word word = span_word(value);
    return *word.text && !starts_with(word.text, "data:");
}

/* What the members of one object say about each other. */
struct survey {
    bool is_call;     /* its `input` and `url` were written by the model, and are not acted on */
    bool loses_tools; /* so `tool_choice` may name one that is gone */
    bool keeps_tools;
};

static struct survey survey(const struct walk *walk, struct cursor object, bool is_block,
                            unsigned depth)
{
    struct survey found = { 0 };
    size_t types = 0;
    for (struct span_item item; span_next(&object, &item);) {
        struct span_word key = span_word(item.key);
        if (streq(key.text, "type")) {
            struct span_word type = span_word(item.value);
            found.is_call = ++types == 1 && is_block &&
                            (ends_with(type.text, "tooluse") || ends_with(type.text, "result"));
            walk->findings->requests += depth == 0 && streq(type.text, "response.create");
        }
        if (!streq(key.text, "tools") || span_type(item.value) != '[')
            continue;
        for (struct span_item tool; span_next(&item.value, &tool);) {
            bool lost = tool_features(tool.value, true) & walk->denied;
            found.loses_tools |= lost;
            found.keeps_tools |= !lost;
        }
    }
    return found;
}

static bool removes(const struct walk *walk, unsigned features)
{
    walk->findings->removed |= features & walk->denied;
    return features & walk->denied;
}

/* The features that a member uses and that cannot be cut out. */
static unsigned refused_features(const char *key, struct cursor value, const struct survey *found,
                                 unsigned depth)
{
    if (streq(key, "model"))
        return look_up(model_names, span_word(value).text);
    if (streq(key, "prompt") && span_type(value) == '{')
        return ANY; /* stored with the provider, together with its tools */
    if (streq(key, "networkpolicy") && span_type(value) == '{')
        return FETCH;
    return depth > 0 && !found->is_call && is_one_of(addresses, key) && is_remote(value) ? FETCH
                                                                                         : 0;
}

static bool drops_member(const struct walk *walk, const char *key, struct cursor value,
                         const struct survey *found, unsigned depth)
{
    if (found->loses_tools && streq(key, "toolchoice"))
        return !found->keeps_tools || span_type(value) == '{';
    /* Some APIs reject an empty list of tools. */
    if (found->loses_tools && !found->keeps_tools && depth == 0 && streq(key, "tools")) {
        for (struct span_item tool; span_next(&value, &tool);)
            removes(walk, tool_features(tool.value, true));
        return true;
    }
    return !cursor_equals(value, "null") && removes(walk, look_up(request_members, key));
}

static void put_span(const struct walk *walk, struct cursor span)
{
    if (walk->out)
        buf_put(walk->out, span.at, span.left);
}

static void put_mark(const struct walk *walk, const char *mark)
{
    put_span(walk, cursor_of(mark, strlen(mark)));
}

/* `key` is empty for an element of a list. */
static void walk_value(const struct walk *walk, struct cursor value, const char *key,
                       unsigned depth);

static void walk_array(const struct walk *walk, struct cursor array, const char *key,
                       unsigned depth)
{
    const char *separator = "";
    put_mark(walk, "[");
    for (struct span_item item; span_next(&array, &item);) {
        if (streq(key, "tools") && removes(walk, tool_features(item.value, true)))
            continue;
        walk->findings->requests += depth == 1 && streq(key, "requests");
        put_mark(walk, separator);
        walk_value(walk, item.value, "", depth + 1);
        separator = ",";
    }
    put_mark(walk, "]");
}

static void walk_object(const struct walk *walk, struct cursor object, bool is_block,
                        unsigned depth)
{
    struct survey found = survey(walk, object, is_block, depth);
    const char *separator = "";
    put_mark(walk, "{");
    for (struct span_item item; span_next(&object, &item);) {
        struct span_word key = span_word(item.key);
        if (drops_member(walk, key.text, item.value, &found, depth))
            continue;
        walk->findings->refused |=
            refused_features(key.text, item.value, &found, depth) & walk->denied;
        put_mark(walk, separator);
        put_span(walk, item.key);
        put_mark(walk, ":");
        bool is_arguments = found.is_call && streq(key.text, "input");
        if (streq(key.text, "tools") || (is_one_of(holders, key.text) && !is_arguments))
            walk_value(walk, item.value, key.text, depth + 1);
        else
            put_span(walk, item.value);
        separator = ",";
    }
    put_mark(walk, "}");
}

static void walk_value(const struct walk *walk, struct cursor value, const char *key,
                       unsigned depth)
{
    if (depth > MAX_NESTING)
        walk->findings->refused |= walk->denied;
    else if (span_type(value) == '{')
        walk_object(walk, value, depth > 0 && !*key, depth);
    else if (span_type(value) == '[')
        walk_array(walk, value, key, depth);
    else
        put_span(walk, value);
}

bool model_filter(struct cursor text, unsigned denied, struct buf *out,
                  struct model_findings *findings)
{
    struct cursor value;
    *findings = (struct model_findings){ 0 };
    if (!span_parse(text, &value))
        return false;
    /* Most requests pass as they are, so the first walk writes nothing. */
    walk_value(&(struct walk){ .denied = denied, .findings = findings }, value, "", 0);
    if (findings->removed) {
        struct model_findings again = { 0 };
        walk_value(&(struct walk){ .denied = denied, .out = out, .findings = &again }, value, "",
                   0);
    }
    return true;
}
