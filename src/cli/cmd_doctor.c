/* riegel doctor: can this machine run a cell, and the exact fix if not. */
#include "base/jsonc.h"
#include "base/landlock.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cell/features.h"
#include "cli/options.h"
#include "run/limits.h"
#include "run/network.h"
#include "run/tier.h"

#include <stdio.h>
#include <sys/utsname.h>

enum { OLDEST_MAJOR = 5, OLDEST_MINOR = 19 };

static json_t *escaped(const char *text)
{
    cleanup_free char *safe = text_escape(text);
    return json_string(safe);
}

/* The result is "ok", "warning" or "failed". A fix may have several lines. */
static void add_check(json_t *checks, const char *name, const char *result, const char *detail,
                      const char *fix)
{
    cleanup_strv struct strv lines = { 0 };
    strv_split(&lines, fix, '\n');
    json_t *steps = json_array();
    for (size_t i = 0; *fix && i < lines.count; i++)
        json_array_append_new(steps, escaped(lines.items[i]));
    json_array_append_new(checks, json_pack("{sssssoso}", "name", name, "result", result, "detail",
                                            escaped(detail), "fix", steps));
}

static void add_outcome(json_t *checks, const char *name, bool works, const struct error *err)
{
    add_check(checks, name, works ? "ok" : "failed", works ? "" : err->message,
              works ? "" : err->hint);
}

static void check_kernel(json_t *checks)
{
    struct utsname system = { .release = "0.0" };
    uname(&system);
    char *rest;
    long major = strtol(system.release, &rest, 10);
    long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    bool recent = major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR);
    const char *fix = strcasestr(system.release, "microsoft")
                          ? "riegel needs Linux 5.19 or later. In Windows, run: wsl --update"
                          : "riegel needs Linux 5.19 or later. On Ubuntu 22.04, run:\n"
                            "  sudo apt install linux-generic-hwe-22.04";
    int abi = landlock_abi();
    cleanup_free char *detail =
        xasprintf("Linux %s, Landlock version %d", system.release, abi < 0 ? 0 : abi);
    add_check(checks, "kernel", recent ? "ok" : "failed", detail, recent ? "" : fix);
}

static void check_features(json_t *checks)
{
    for (const struct feature *feature = features; feature->name; feature++) {
        struct error err;
        bool works = feature_try(feature, &err) == 0;
        if (works || !feature->needed_for) {
            add_outcome(checks, feature->name, works, &err);
            continue;
        }
        error_wrap(&err, "needed for %s", feature->needed_for);
        add_check(checks, feature->name, "warning", err.message, err.hint);
    }
}

static void check_limits(json_t *checks)
{
    struct limit_means means[LIMIT_KINDS];
    limits_describe(means);
    for (size_t i = 0; i < LIMIT_KINDS; i++)
        add_check(checks, means[i].key, means[i].exact ? "ok" : "warning", means[i].means,
                  means[i].fix);
}

static bool has_own_files(struct error *err)
{
    static const char *const names[] = { "riegel-cell", "riegel-gateway", "riegel-toml",
                                         "riegel-approver" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        cleanup_free char *path = places_own_file(names[i], err);
        if (!path)
            return false;
    }
    return true;
}

static void add_network_step(void *checks, const struct network_step *step)
{
    cleanup_free char *name = xasprintf("network, %s", step->name);
    add_check(checks, name, step->passed ? "ok" : "failed", step->finding, step->hint);
}

/* A tier that is missing is a failure only if the policy asks for it. */
static void check_tiers(json_t *checks, const struct places *places, const struct policy *policy)
{
    for (enum policy_tier tier = TIER_CONTAINER; tier <= TIER_KUBERNETES; tier++) {
        struct error err;
        cleanup_free char *name = xasprintf("tier %s", policy_tier_name(tier));
        cleanup_free char *engine = tier_of(tier)->check(places, &err);
        if (engine)
            add_check(checks, name, "ok", engine, "");
        else
            add_check(checks, name, policy && policy->tier == tier ? "failed" : "warning",
                      err.message, err.hint);
    }
}

static void check_setup(json_t *checks, const struct args *args, struct places *places)
{
    struct error err;
    add_outcome(checks, "riegel's programs", has_own_files(&err), &err);
    cleanup_fd int state_fd = places_make_state(places->state_dir, &err);
    add_outcome(checks, "state folder", state_fd >= 0, &err);
    cleanup_policy struct policy *policy = options_load_policy(args, places, NULL, &err);
    add_outcome(checks, "policy", policy != NULL, &err);
    check_tiers(checks, places, policy);
    const char *target = args_value(args, "net");
    if (policy && target &&
        network_diagnose(places, policy, target, add_network_step, checks, &err) < 0)
        add_outcome(checks, "network", false, &err);
}

static const char *field(const json_t *check, const char *name)
{
    return json_string_value(json_object_get(check, name));
}

static void print_check(const json_t *check)
{
    const char *detail = field(check, "detail");
    printf("%-8s %s%s%s\n", field(check, "result"), field(check, "name"), *detail ? ": " : "",
           detail);
    size_t index;
    const json_t *line;
    json_array_foreach (json_object_get(check, "fix"), index, line)
        printf("%13s %s\n", index ? "" : "fix:", json_string_value(line));
}

static int report(json_t *checks, bool as_json)
{
    bool healthy = true;
    size_t index;
    const json_t *check;
    json_array_foreach (checks, index, check) {
        healthy &= !streq(field(check, "result"), "failed");
        if (!as_json)
            print_check(check);
    }
    if (as_json) {
        cleanup_json json_t *whole = json_pack("{sbsO}", "ok", healthy, "checks", checks);
        json_dumpf(whole, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        puts(healthy ? "\nThis machine can run a cell." : "\nFix the first failure first.");
    }
    return healthy ? 0 : EXIT_FINDING;
}

static int run_doctor(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    if (places_find(&places, NULL, err) < 0)
        return -1;
    cleanup_json json_t *checks = json_array();
    check_kernel(checks);
    check_features(checks);
    check_limits(checks);
    check_setup(checks, args, &places);
    return report(checks, args_has(args, "json"));
}

const struct command cmd_doctor = {
    .name = "doctor",
    .synopsis = "[--net HOST] [--policy FILE] [--json]",
    .summary = "can this machine run a cell, and the exact fix if not",
    .flags = (const struct flag[]){ { "net", 0, "HOST",
                                      "also connect to this host as a cell would, step by step" },
                                    { "policy", 0, "FILE", "a further layer of policy" },
                                    { "json", 0, NULL, "print JSON" },
                                    { 0 } },
    .run = run_doctor,
};
