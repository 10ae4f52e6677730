/* Tells whether one network rule fits one request. */
#include "base/text.h"
#include "policy/glob.h"
#include "policy/net_index.h"

#include <strings.h>

static bool is_method(const struct net_request *request, const char *method)
{
    return streq(request->method, method);
}

/* One more than the length of what comes before the ending; 0 if the text ends otherwise. */
static size_t before_ending(const char *text, const char *ending)
{
    size_t length = strlen(text);
    size_t tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0 ? length - tail + 1 : 0;
}

bool net_repository_trim(char *name)
{
    static const char *const endings[] = { "/.git", ".git" };
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        size_t end = before_ending(name, endings[i]);
        if (end)
            name[end - 1] = '\0';
    }
    return !before_ending(name, ".git") && !before_ending(name, "/");
}

static bool query_holds(const struct net_request *request, const char *word)
{
    cleanup_free char *query = request->query ? url_decode(request->query) : NULL;
    return query && strcasestr(query, word);
}

static void gather_git(struct net_facts *facts)
{
    const struct net_request *request = facts->request;
    size_t refs = before_ending(facts->loose, "/info/refs");
    size_t fetch = before_ending(facts->loose, "/git-upload-pack");
    size_t push = before_ending(facts->loose, "/git-receive-pack");
    if (refs)
        facts->git = query_holds(request, "git-receive-pack") ? GIT_PUSH_OFFER : GIT_FETCH;
    else if (fetch || push)
        facts->git = fetch ? GIT_FETCH : GIT_PUSH;
    else
        return;
    size_t length = refs + fetch + push - 1;
    facts->repository = xstrndup(facts->loose + 1, length ? length - 1 : 0);
    net_repository_trim(facts->repository);
    bool as_git_sends = refs ? is_method(request, "GET") && facts->plain_read
                             : is_method(request, "POST") && !request->upgrade;
    facts->exact_git = as_git_sends && streq(facts->loose, request->path);
}

void net_facts_gather(struct net_facts *facts, const struct net_request *request)
{
    *facts = (struct net_facts){ .request = request, .loose = url_loosen_path(request->path) };
    facts->read_method =
        is_method(request, "GET") || is_method(request, "HEAD") || is_method(request, "OPTIONS");
    facts->plain_read = facts->read_method && !request->has_body && !request->upgrade;
    if (!facts->loose)
        return;
    size_t length = strlen(facts->loose);
    facts->loose_folder = memcpy(xcalloc(1, length + 2), facts->loose, length);
    facts->loose_folder[length] = '/';
    facts->graphql_path = before_ending(facts->loose, "/graphql") != 0;
    gather_git(facts);
}

void net_facts_free(struct net_facts *facts)
{
    free(facts->loose);
    free(facts->loose_folder);
    free(facts->repository);
}

static bool any_matches(const struct strv *patterns, const char *text, unsigned flags)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (glob_match_path(patterns->items[i], text, flags))
            return true;
    return false;
}

static enum net_match match_if(bool condition)
{
    return condition ? MATCH_YES : MATCH_NO;
}

static bool loosely_matches(const char *pattern, const struct net_facts *facts, unsigned flags)
{
    return glob_match_path(pattern, facts->loose, flags) ||
           glob_match_path(pattern, facts->loose_folder, flags);
}

static bool paths_match(const struct net_rule *net, const struct net_facts *facts)
{
    bool allows = net->decision == POLICY_ALLOW;
    if (!net->paths.count || !facts->loose)
        return !net->paths.count || !allows;
    unsigned flags = allows ? 0 : GLOB_FOLD;
    for (size_t i = 0; i < net->paths.count; i++) {
        bool exact = glob_match_path(net->paths.items[i], facts->request->path, flags);
        if (exact != allows ? exact : loosely_matches(net->loose_paths.items[i], facts, flags))
            return true;
    }
    return false;
}

/* For a request to a GraphQL endpoint: whether it holds only queries, or mutations in the list. */
static enum net_match graphql_within(const struct strv *mutations, const struct net_facts *facts)
{
    const struct net_request *request = facts->request;
    if (facts->plain_read)
        return match_if(!query_holds(request, "mutation"));
    if (!is_method(request, "POST") || request->upgrade || query_holds(request, "mutation"))
        return MATCH_NO;
    if (request->graphql == GRAPHQL_UNREAD)
        return MATCH_DEPENDS;
    return match_if(request->graphql == GRAPHQL_QUERY ||
                    (request->graphql == GRAPHQL_MUTATION && request->mutation &&
                     any_matches(mutations, request->mutation, 0)));
}

/* The same for a rule that refuses. What cannot be read may hold anything. */
static enum net_match graphql_touches(const struct strv *mutations, const struct net_facts *facts)
{
    const struct net_request *request = facts->request;
    if (!mutations->count)
        return MATCH_YES;
    enum net_match only_queries = graphql_within(&(struct strv){ 0 }, facts);
    if (only_queries != MATCH_NO)
        return only_queries == MATCH_YES ? MATCH_NO : MATCH_DEPENDS;
    return match_if(request->graphql != GRAPHQL_MUTATION || !request->mutation ||
                    query_holds(request, "mutation") ||
                    any_matches(mutations, request->mutation, GLOB_FOLD));
}

enum net_match net_is_read(const struct net_facts *facts)
{
    if (facts->graphql_path && (facts->plain_read || streq(facts->loose, facts->request->path)))
        return graphql_within(&(struct strv){ 0 }, facts);
    return match_if(facts->plain_read || (facts->git == GIT_FETCH && facts->exact_git));
}

static bool is_plain_ref(const char *ref)
{
    return starts_with(ref, "refs/") && !strstr(ref, "..") && !strstr(ref, "//") &&
           !strstr(ref, "/.") && !ends_with(ref, "/");
}

static enum net_match git_allows(const struct net_rule *net, const struct net_facts *facts)
{
    const struct net_request *request = facts->request;
    /* The offer of a push is let through, so that git can show each refused ref. */
    if (!facts->exact_git || facts->git != GIT_PUSH)
        return match_if(facts->exact_git);
    if (!request->ref)
        return MATCH_DEPENDS;
    return match_if(is_plain_ref(request->ref) && any_matches(&net->git_push, request->ref, 0) &&
                    !any_matches(&net->git_except, request->ref, GLOB_FOLD) &&
                    (net->git_delete || !request->deletes_ref));
}

/* With neither "push" nor "delete" the rule covers fetching too. "delete" narrows it to deletes. */
static enum net_match git_touches(const struct net_rule *net, const struct net_facts *facts)
{
    const struct net_request *request = facts->request;
    if (!net->git_push.count && !net->git_delete)
        return MATCH_YES;
    if (facts->git != GIT_PUSH || !request->ref)
        return facts->git == GIT_PUSH ? MATCH_DEPENDS : MATCH_NO;
    bool named = !net->git_push.count || !is_plain_ref(request->ref) ||
                 any_matches(&net->git_push, request->ref, GLOB_FOLD);
    return match_if(named && (!net->git_delete || request->deletes_ref));
}

static enum net_match git_match(const struct net_rule *net, const struct net_facts *facts)
{
    if (net->git_repos.count && !any_matches(&net->git_repos, facts->repository, GLOB_FOLD))
        return MATCH_NO;
    return net->decision == POLICY_ALLOW ? git_allows(net, facts) : git_touches(net, facts);
}

static enum net_match methods_match(const struct net_rule *net, const struct net_facts *facts)
{
    bool allows = net->decision == POLICY_ALLOW;
    if (net->reads)
        return !allows && facts->read_method ? MATCH_YES : net_is_read(facts);
    for (size_t i = 0; i < net->methods.count; i++)
        if ((allows ? strcmp : strcasecmp)(net->methods.items[i], facts->request->method) == 0)
            return MATCH_YES;
    return match_if(!net->methods.count);
}

/* A rule's "git" alone speaks for git requests, and its "graphql" for the endpoint: "paths" if it
 * has no "methods", or else any path that ends in /graphql. */
enum net_match net_rule_match(const struct net_rule *net, const struct net_facts *facts)
{
    bool allows = net->decision == POLICY_ALLOW;
    bool has_methods = net->reads || net->methods.count;
    if (net->git && facts->git != GIT_NONE)
        return git_match(net, facts);
    if (!paths_match(net, facts))
        return MATCH_NO;
    bool named_endpoint = net->paths.count && !has_methods;
    if (net->graphql && (named_endpoint || facts->graphql_path))
        return allows ? graphql_within(&net->mutations, facts)
                      : graphql_touches(&net->mutations, facts);
    if ((net->git || net->graphql) && !has_methods && !net->paths.count)
        return MATCH_NO;
    return methods_match(net, facts);
}

bool policy_credential_covers(const struct policy_credential *credential, const char *host,
                              const char *path)
{
    bool named = false;
    for (size_t i = 0; i < credential->hosts.count; i++)
        named |= host_matches(credential->hosts.items[i], host);
    if (!named || !path || !credential->paths.count)
        return named;
    cleanup_free char *loose = url_loosen_path(path);
    return loose && any_matches(&credential->paths, path, 0);
}
