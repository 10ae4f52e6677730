/* Turns one JSON value into a rule, or says exactly what is wrong with it. Only for src/policy. */
#pragma once

#include "base/jsonc.h"
#include "policy/keys.h"
#include "policy/show.h"

enum { POLICY_MAX_TEXT = 4096, POLICY_MAX_PROSE = 64 * 1024 };

struct reader {
    const struct policy *policy;
    const struct jsonc *document; /* for positions; may be NULL */
    const struct jsonc_span *at;  /* what is being read, and after a failure what is wrong */
    const char *base_dir;         /* for plain paths; NULL for the workspace */
    bool internal;                /* fields that only presets may set are accepted */
    struct error *err;
};

/* `member` is the name within a map. The rule has no origin yet, and its `json` is normalised. */
must_check struct policy_rule *read_rule(struct reader *reader, const struct policy_key *key,
                                         const char *member, json_t *value);

/* Each returns the member or item, or NULL, and moves reader->at there if it exists. */
json_t *read_member(struct reader *reader, const json_t *object, const char *name);
json_t *read_item(struct reader *reader, const json_t *array, size_t index);

/* Fails with "expected WHAT, not a list", or the like. */
int read_expected(struct reader *reader, const char *what, const json_t *value);
/* One line of text, neither empty nor too long; or NULL. */
must_check const char *read_text(struct reader *reader, const json_t *value, const char *what);
/* The index of the choice; empty choices only hold a place. */
must_check int read_choice(struct reader *reader, const json_t *value, const char *const *choices);
/* Fails on a member that is not among the names. Those after a "" are for presets only. */
must_check int read_object(struct reader *reader, json_t *value, const char *const *names);
/* An optional member that is true or false. */
must_check int read_flag(struct reader *reader, const json_t *object, const char *name, bool *flag);
must_check int read_argv(struct reader *reader, const json_t *value, struct strv *words);
/* Makes a plain path absolute and clean. */
must_check char *read_plain_path(struct reader *reader, const json_t *value);
must_check int read_variable_name(struct reader *reader, const char *name);

/* Returns a text's normal form, or NULL with the error set. */
typedef char *text_reader(struct reader *reader, const char *text);
/* An optional member that is a list of texts. */
must_check int read_texts(struct reader *reader, const json_t *object, const char *name,
                          text_reader *read, struct strv *list);
text_reader read_url_pattern, read_host_pattern;

/* One for each type. They start with rule->json as written, and rule->text set for a member. */
typedef int rule_reader(struct reader *reader, struct policy_rule *rule);
rule_reader read_duration, read_size, read_count, read_cpus, read_port, read_publish;
rule_reader read_pattern, read_path, read_command, read_tool;
rule_reader read_net_rule, read_pin, read_proxy, read_host, read_credential;

/* Sets rule->text, which it takes, and makes rule->json that string. */
void rule_set_text(struct policy_rule *rule, char *text);

void net_rule_free(struct net_rule *net);
void credential_rule_free(struct policy_credential *credential);
