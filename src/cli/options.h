/* The OPTIONS that commands share, and the policy that they lead to. */
#pragma once

#include "base/places.h"
#include "cli/command.h"
#include "policy/load/load.h"

/* For a command's shared_flags. Includes "workspace", "name" and "quiet", which the caller reads.
 */
extern const struct flag option_flags[];
/* The policy key that one of them sets, or NULL. */
const char *options_key_of(const struct flag *flag);

/* Merges every layer, and prints the warnings. `agent` may be NULL. Entries of files.read and
 * files.write that do not exist are named and left out; the others have their real path in
 * rule->value. Fills in places->writable. */
must_check struct policy *options_load_policy(const struct args *args, struct places *places,
                                              const char *agent, struct error *err);

/* For `riegel policy`: the same, leaving it to the caller to print. Zero it first. */
struct load_report {
    struct project_file project;
    struct strv warnings;
};

must_check struct policy *options_merge_policy(const struct args *args, struct places *places,
                                               const char *agent, struct load_report *report,
                                               struct error *err);
/* Fails, with the nearest spelling, unless a preset has this name. */
must_check int options_check_preset(const char *name, struct error *err);

/* --read, --net, --net-read, --forward and --publish, to begin the flags of `ask` and `grant`. */
#define GRANT_FLAGS \
    { "read", 0, "PATH", "let the cell read this file or folder" }, \
        { "net", 0, "HOST", "allow a host, with any method" }, \
        { "net-read", 0, "HOST", "allow a host, for reading only" }, \
        { "forward", 0, "PORT", "let the cell reach this port on the host's loopback" }, \
    { \
        "publish", 0, "[HOSTPORT:]PORT", "let the host's loopback reach the cell's port" \
    }

struct grants {
    struct policy_grant *items;
    size_t count;
};

#define cleanup_grants cleanup(grants_free)

/* Collects the GRANT flags and checks their form. Paths become absolute, from the current folder.
 * Zero *grants first. */
must_check int options_parse_grants(const struct args *args, struct grants *grants,
                                    struct error *err);
void grants_free(struct grants *grants);
