/* The one question of a first launch in a repository. The workspace's files choose only what is
 * offered; the user chooses what is granted. */
#include "cli/first_launch.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/ecosystems.h"
#include "policy/load/load.h"

#include <stdio.h>
#include <termios.h>

enum { MAX_OFFERS = 3, MAX_TRIES = 3 };

struct offers {
    struct {
        char *text;
        json_t *grant; /* a part of a policy */
    } items[MAX_OFFERS];
    size_t count;
};

static void offers_free(struct offers *offers)
{
    for (size_t i = 0; i < offers->count; i++) {
        free(offers->items[i].text);
        json_decref(offers->items[i].grant);
    }
}

static void offer(struct offers *offers, char *text, json_t *grant)
{
    offers->items[offers->count].text = text;
    offers->items[offers->count++].grant = grant;
}

static bool has_preset(const struct policy *policy, const char *name)
{
    POLICY_FOREACH (rule, &policy->presets)
        if (streq(rule->text, name))
            return true;
    return false;
}

static void offer_registries(struct offers *offers, const struct strv *found,
                             const struct policy *policy)
{
    cleanup_strv struct strv names = { 0 };
    cleanup_json json_t *presets = json_array();
    for (size_t i = 0; i < found->count; i++) {
        if (!has_preset(policy, found->items[i])) {
            strv_add(&names, found->items[i]);
            json_array_append_new(presets, json_string(found->items[i]));
        }
    }
    cleanup_free char *list = strv_join(&names, ", ");
    if (names.count && !policy_lock_on(policy, "network.allow") &&
        !policy_lock_on(policy, "presets"))
        offer(offers, xasprintf("download packages (%s), read-only", list),
              json_pack("{sO}", "presets", presets));
}

static void gather(struct offers *offers, const struct places *places, const struct policy *policy,
                   const char *agent)
{
    cleanup_strv struct strv found = { 0 };
    ecosystems_detect(places->workspace, &found);
    if (!agent && found.count == 0)
        return;
    offer_registries(offers, &found, policy);
    if (agent && !policy_lock_on(policy, "model.web_search") &&
        policy_setting(policy, "model.web_search")->origin.layer == LAYER_DEFAULT)
        offer(offers,
              xstrdup("search the web through the model's vendor (a query can carry data out)"),
              json_pack("{s{ss}}", "model", "web_search", "allow"));
    if (!policy->network.publish_auto && !policy_lock_on(policy, "network.publish"))
        offer(offers, xstrdup("publish its dev servers on your localhost"),
              json_pack("{s{s[s]}}", "network", "publish", "auto"));
}

/* Returns one bit for each offer that was taken, or -1 if the line is no answer. */
static int parse_answer(const char *line, size_t count)
{
    if (!strcasecmp(line, "y") || !strcasecmp(line, "yes"))
        return (1 << count) - 1;
    if (!strcasecmp(line, "n") || !strcasecmp(line, "no"))
        return 0;
    int taken = 0;
    for (; *line; line++) {
        if (*line >= '1' && *line < '1' + (int)count)
            taken |= 1 << (*line - '1');
        else if (*line != ' ' && *line != ',')
            return -1;
    }
    return taken;
}

/* Returns as parse_answer does. */
static int put_question(const struct offers *offers)
{
    say("this is the first run in this repository. May the cell also");
    for (size_t i = 0; i < offers->count; i++)
        fprintf(stderr, "  %zu  %s\n", i + 1, offers->items[i].text);
    /* What was typed before the question is no answer to it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        fputs("y for all, numbers for some, Enter for none: ", stderr);
        char line[4096] = "";
        if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
            break;
        line[strcspn(line, "\r\n")] = '\0';
        int taken = parse_answer(line, offers->count);
        if (taken >= 0)
            return taken;
    }
    fputc('\n', stderr);
    return -1;
}

static int remember(const struct places *places, const struct offers *offers, int taken,
                    struct error *err)
{
    cleanup_json json_t *answer = json_pack("{si}", "version", POLICY_VERSION);
    for (size_t i = 0; i < offers->count; i++)
        if (taken & 1 << i)
            json_object_update(answer, offers->items[i].grant);
    cleanup_free char *json = json_dumps(answer, JSON_INDENT(2));
    cleanup_free char *text =
        xasprintf("// Edit this file, or delete it to be asked again.\n%s\n", json);
    cleanup_fd int folder_fd = places_make_state(places->repository_state, err);
    if (folder_fd < 0)
        return -1;
    if (fs_replace(folder_fd, POLICY_FIRST_LAUNCH_FILE, text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot keep the answer in '%s'", places->repository_state);
    say("remembered in %s/" POLICY_FIRST_LAUNCH_FILE, places->repository_state);
    return taken != 0;
}

bool first_launch_user_is_there(void)
{
    struct termios mode;
    return tcgetattr(STDIN_FILENO, &mode) == 0 && (mode.c_lflag & ICANON) &&
           isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

int first_launch_ask(const struct places *places, const struct policy *policy, const char *agent,
                     struct error *err)
{
    cleanup_free char *path = path_join(places->repository_state, POLICY_FIRST_LAUNCH_FILE);
    if (policy->ask.unattended || !first_launch_user_is_there() || access(path, F_OK) == 0)
        return 0;
    cleanup(offers_free) struct offers offers = { 0 };
    gather(&offers, places, policy, agent);
    int taken = offers.count ? put_question(&offers) : -1;
    return taken < 0 ? 0 : remember(places, &offers, taken, err);
}
