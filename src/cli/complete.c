/* Works out completions from the tables of commands, flags and policy keys. */
#include "cli/complete.h"

#include "base/text.h"
#include "cli/options.h"
#include "cli/records.h"
#include "cli/schema.h"
#include "policy/keys.h"
#include "record/catalog.h"
#include "vendor/export.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_RUNS = 100 };

struct completion {
    struct args args;  /* the finished words */
    char *lead;        /* of the unfinished word, and kept before every offer, such as "--mode=" */
    const char *typed; /* the rest of that word */
    const char *kind;
    struct strv lines;
};

static void offer(struct completion *self, const char *word, const char *meaning)
{
    if (!*word || !starts_with(word, self->typed))
        return;
    cleanup_free char *plain_word = text_escape(word);
    cleanup_free char *plain_meaning = text_escape(meaning);
    cleanup_free char *line = xasprintf("%s%s\t%.100s", self->lead, plain_word, plain_meaning);
    if (!strv_contains(&self->lines, line))
        strv_push(&self->lines, take_ptr(&line));
}

/* Offers only what follows the first '=' of the unfinished word. Returns what stands before it. */
static char *pass_equals_sign(struct completion *self)
{
    size_t length = strcspn(self->typed, "=");
    char *before = xstrndup(self->typed, length);
    cleanup_free char *lead = self->lead;
    self->lead = xasprintf("%s%s=", lead, before);
    self->typed += length + 1;
    return before;
}

static void offer_key_values(struct completion *self, const char *name)
{
    const struct policy_key *key = policy_key_find(name);
    cleanup_strv struct strv values = { 0 };
    if (!key)
        return;
    if (key->type == TYPE_PATH || key->type == TYPE_PATTERN)
        self->kind = "files";
    else if (key->type == TYPE_BOOL)
        strv_split(&values, "true false", ' ');
    else
        schema_list_values(key, &values);
    for (size_t i = 0; i < values.count; i++)
        offer(self, values.items[i], "");
}

static void offer_keys(struct completion *self, const char *suffix)
{
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        cleanup_free char *word = xasprintf("%s%s", key->name, suffix);
        if (key->source == KEY_ANYWHERE)
            offer(self, word, key->help);
    }
}

static void offer_runs(struct completion *self)
{
    struct error ignored = { 0 };
    cleanup_places struct places places = { 0 };
    cleanup_record_list struct record_list list = { 0 };
    if (records_places(&self->args, &places, &ignored) < 0 ||
        record_list(&places, false, &list, &ignored) < 0)
        return;
    for (size_t i = 0; i < list.count && i < MAX_RUNS; i++) {
        const struct record_info *info = &list.items[i];
        offer(self, info->id, record_is_run(info) ? info->command : info->action);
        offer(self, info->name, "");
    }
}

/* `name` is a word of a synopsis or the value of a flag: a placeholder, or literals between '|'. */
static void offer_for(struct completion *self, const char *name)
{
    const struct strv *words = &self->args.words;
    if (islower((unsigned char)*name)) {
        cleanup_strv struct strv literals = { 0 };
        strv_split(&literals, name, '|');
        for (size_t i = 0; i < literals.count; i++)
            offer(self, literals.items[i], "");
    } else if (streq(name, "DIR")) {
        self->kind = "folders";
    } else if (streq(name, "FILE") || streq(name, "PATH") || streq(name, "PATTERN")) {
        self->kind = "files";
    } else if (streq(name, "RUN")) {
        offer_runs(self);
    } else if (streq(name, "KEY")) {
        offer_keys(self, "");
    } else if (streq(name, "VALUE") && words->count) {
        offer_key_values(self, words->items[words->count - 1]);
    } else if (streq(name, "KEY=VALUE") && strchr(self->typed, '=')) {
        cleanup_free char *key = pass_equals_sign(self);
        offer_key_values(self, key);
    } else if (streq(name, "KEY=VALUE")) {
        offer_keys(self, "=");
    }
}

static void offer_flag_values(struct completion *self, const struct flag *flag)
{
    const char *key = options_key_of(flag);
    if (streq(flag->name, "from")) {
        for (enum vendor_format format = VENDOR_SRT; format < VENDOR_FORMATS; format++)
            offer(self, vendor_format_name(format), "");
    } else if (streq(flag->name, "layer")) {
        for (enum vendor_layer layer = VENDOR_USER; layer < VENDOR_LAYERS; layer++)
            offer(self, vendor_layer_name(layer), "");
    } else if (streq(flag->name, "to")) {
        for (size_t i = 0; vendor_export_format(i); i++)
            offer(self, vendor_export_format(i), "");
    } else if (streq(flag->name, "agent")) {
        offer_for(self, "claude|codex|copilot");
    } else if (key) {
        offer_key_values(self, key);
    } else {
        offer_for(self, flag->value);
    }
}

static void offer_flags(struct completion *self, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        cleanup_free char *word = xasprintf("--%s", flag->name);
        offer(self, word, flag->help);
    }
}

/* The words of one form of a synopsis, without brackets, flags and what follows "--". */
static void list_operands(const struct command *command, const char *form, struct strv *operands)
{
    cleanup_strv struct strv parts = { 0 };
    strv_split(&parts, form, ' ');
    for (size_t i = 0; i < parts.count; i++) {
        char *part = parts.items[i] + strspn(parts.items[i], "[");
        part[strcspn(part, "].")] = '\0';
        const struct flag *flag = *part == '-' ? command_find_flag(command, part) : NULL;
        if (streq(part, "--"))
            return;
        if (flag && flag->value)
            i++;
        else if (*part != '-' && !streq(part, "OPTIONS"))
            strv_add(operands, part);
    }
}

static bool fits(const char *operand, const char *word)
{
    cleanup_strv struct strv literals = { 0 };
    strv_split(&literals, operand, '|');
    return !islower((unsigned char)*operand) || strv_contains(&literals, word);
}

static void offer_operands(struct completion *self)
{
    const struct strv *words = &self->args.words;
    cleanup_strv struct strv forms = { 0 };
    strv_split(&forms, self->args.command->synopsis, '\n');
    for (size_t form = 0; form < forms.count; form++) {
        cleanup_strv struct strv operands = { 0 };
        list_operands(self->args.command, forms.items[form], &operands);
        size_t i = 0;
        while (i < words->count && i < operands.count && fits(operands.items[i], words->items[i]))
            i++;
        if (i == words->count && i < operands.count)
            offer_for(self, operands.items[i]);
    }
}

static void complete_command(struct completion *self, const struct command *command,
                             const struct strv *finished)
{
    struct error ignored = { 0 };
    const char *last = finished->count ? finished->items[finished->count - 1] : "";
    const struct flag *flag = command_find_flag(command, last);
    char *const none[] = { NULL };
    if (args_parse(&self->args, command, finished->count ? finished->items : none, &ignored) != 0) {
        if (flag && flag->value)
            offer_flag_values(self, flag);
        return;
    }
    bool flags_ended = self->args.rest.count || strv_contains(finished, "--");
    bool takes_program = command->takes_rest && !strstr(command->synopsis, "PATH...");
    if (!flags_ended && starts_with(self->typed, "--") && strchr(self->typed, '=')) {
        cleanup_free char *name = pass_equals_sign(self);
        if ((flag = command_find_flag(command, name)) && flag->value)
            offer_flag_values(self, flag);
    } else if (!flags_ended && *self->typed == '-') {
        offer_flags(self, command->flags);
        offer_flags(self, command->shared_flags);
        offer(self, "--help", "describe this command");
    } else if (!self->args.rest.count && *command->name && takes_program &&
               (flags_ended || command->word_ends_flags)) {
        self->kind = "commands";
    } else if (flags_ended) {
        self->kind = "files";
    } else {
        offer_operands(self);
    }
}

int complete_print(const struct command *const *commands, size_t count, const struct command *agent,
                   char *const *words)
{
    cleanup_strv struct strv finished = { 0 };
    for (; *words && words[1]; words++)
        strv_add(&finished, *words);
    struct completion self = { .lead = xstrdup(""),
                               .typed = *words ? *words : "",
                               .kind = "words" };
    const struct command *command = agent;
    for (size_t i = 0; i < count; i++) {
        if (!finished.count)
            offer(&self, commands[i]->name, commands[i]->summary);
        else if (streq(finished.items[0], commands[i]->name))
            command = commands[i];
    }
    if (!finished.count && *self.typed == '-')
        offer(&self, "--version", "print riegel's version");
    if (command != agent)
        strv_remove(&finished, 0);
    complete_command(&self, command, &finished);

    puts(self.kind);
    for (size_t i = 0; i < self.lines.count; i++)
        puts(self.lines.items[i]);
    args_free(&self.args);
    strv_free(&self.lines);
    free(self.lead);
    return 0;
}
