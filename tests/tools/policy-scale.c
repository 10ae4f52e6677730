/* Prints, for policies of growing size, the processor time to load one and to make a decision. */
#include "base/jsonc.h"
#include "policy/net.h"
#include "policy/parse.h"
#include "policy/paths.h"

#include <stdio.h>
#include <time.h>

enum { DECISIONS = 100000 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A quarter each: hosts, paths on one host, anchored patterns, and patterns for any depth. */
static char *policy_text(int rules)
{
    struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    buf_put_text(&text, "{\"network\": {\"allow\": [");
    for (int i = 0; i < rules / 4; i++)
        buf_printf(&text, "\"*.h%d.test\", {\"host\": \"a.test\", \"paths\": [\"/p%d/**\"]},\n", i,
                   i);
    buf_put_text(&text, "]}, \"workspace\": {\"protect\": [");
    for (int i = 0; i < rules / 4; i++)
        buf_printf(&text, "\"src/d%d/**\", \"*.x%d\",\n", i, i);
    buf_put_text(&text, "]}}");
    return buf_take_text(&text);
}

int main(void)
{
    static const int sizes[] = { 12, 1000, 10000, 100000 };
    const struct net_request request = { "a.test", 443, "GET", .path = "/p1/items/42" };
    puts("| rules | load (ms) | one request (ns) | one path (ns) |\n|---:|---:|---:|---:|");
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        struct error err;
        cleanup_free char *text = policy_text(sizes[i]);
        double start = now_ns();
        cleanup_policy struct policy *policy = policy_parse(text, &err);
        double loaded = now_ns();
        for (int j = 0; j < DECISIONS; j++)
            if (!policy || policy_check_request(policy, &request).decision != POLICY_ALLOW)
                return 1;
        double asked = now_ns();
        for (int j = 0; j < DECISIONS; j++)
            if (policy_match_path(&policy->workspace.protect, "src/lib/parser/main.c",
                                  PATH_IGNORE_CASE))
                return 1;
        printf("| %d | %.2f | %.0f | %.0f |\n", sizes[i], (loaded - start) / 1e6,
               (asked - loaded) / DECISIONS, (now_ns() - asked) / DECISIONS);
    }
    return 0;
}
