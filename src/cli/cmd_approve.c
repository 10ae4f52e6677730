/* riegel approve: lists and answers open questions, and lists and forgets remembered answers. */
#include "base/text.h"
#include "cli/command.h"
#include "record/store.h"
#include "run/remote.h"
#include "steer/ask/remembered.h"

#include <stdio.h>

static const struct {
    const char *flag;
    enum ask_choice choice;
} answer_flags[] = {
    { "this-run", CHOICE_RUN },
    { "always", CHOICE_ALWAYS },
    { "read-only", CHOICE_READ_ONLY },
    { "deny", CHOICE_NO },
};

static void add_questions_of(const struct record_info *info, json_t *questions)
{
    struct error err;
    cleanup_buf struct buf reply = BUF_INIT(SIZE_MAX);
    if (remote_call(info, REMOTE_LIST, NULL, &reply, &err) < 0) {
        if (err.code != ECONNREFUSED)
            error_print(&err);
        return;
    }
    cleanup_json json_t *list = json_loads(buf_text(&reply), 0, NULL);
    size_t index;
    json_t *question;
    json_array_foreach (list, index, question) {
        json_object_set_new(question, "run", json_string(info->id));
        json_object_set_new(question, "workspace", store_text(info->workspace));
        json_array_append(questions, question);
    }
}

/* Of every workspace: the other terminal may stand anywhere. */
static json_t *open_questions(const struct places *places, struct error *err)
{
    cleanup_record_list struct record_list runs = { 0 };
    if (record_list(places, true, &runs, err) < 0)
        return NULL;
    json_t *questions = json_array();
    for (size_t i = 0; i < runs.count; i++)
        if (runs.items[i].alive && record_is_run(&runs.items[i]))
            add_questions_of(&runs.items[i], questions);
    return questions;
}

static void print_topic(const char *lead, const json_t *topic)
{
    printf("%s%-8s %s%s\n", lead, store_get_text(topic, "kind"), store_get_text(topic, "subject"),
           json_is_true(json_object_get(topic, "read_only")) ? " (read-only)" : "");
}

static void print_question(const json_t *question)
{
    static const char *const fields[][2] = {
        { "tried", "tried" }, { "rule", "rule" }, { "command", "to run" }, { "reason", "it says" }
    };
    printf("%s  run %s in %s\n", store_get_text(question, "id"), store_get_text(question, "run"),
           store_get_text(question, "workspace"));
    size_t index;
    const json_t *topic;
    json_array_foreach (json_object_get(question, "wants"), index, topic)
        print_topic("    ", topic);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        if (*store_get_text(question, fields[i][0]))
            printf("    %-8s %s\n", fields[i][1], store_get_text(question, fields[i][0]));
    if (*store_get_text(question, "command"))
        puts("    The grant applies to the whole cell, not only to this command.");
}

static void print_lists(const json_t *questions, const json_t *remembered)
{
    size_t index;
    const json_t *item;
    json_array_foreach (questions, index, item)
        print_question(item);
    if (questions)
        puts(index ? "Answer with: riegel approve ID [--this-run|--always|--read-only|--deny]"
                   : "No question is open.");
    if (json_array_size(remembered))
        printf("%sRemembered in this repository (riegel approve ID --forget):\n",
               questions ? "\n" : "");
    else if (!questions)
        puts("No answer is remembered in this repository.");
    json_array_foreach (remembered, index, item) {
        cleanup_free char *lead =
            xasprintf("%s  %.10s  ", store_get_text(item, "id"), store_get_text(item, "time"));
        print_topic(lead, item);
    }
}

static int list(const struct args *args, const struct places *places, struct error *err)
{
    bool with_questions = !args_has(args, "forget");
    cleanup_json json_t *questions = with_questions ? open_questions(places, err) : NULL;
    cleanup_json json_t *remembered = remembered_list(places, err);
    if ((with_questions && !questions) || !remembered)
        return -1;
    if (!args_has(args, "json")) {
        print_lists(questions, remembered);
        return 0;
    }
    cleanup_json json_t *whole = json_pack("{sO*sO}", "open", questions, "remembered", remembered);
    json_dumpf(whole, stdout, JSON_INDENT(2));
    putchar('\n');
    return 0;
}

static int send_answer(const struct args *args, const struct places *places, json_t *question,
                       enum ask_choice choice, struct error *err)
{
    /* `riegel ask` without a command asks for the rest of the run, so it has no "once". */
    const char *least = json_string_value(json_array_get(json_object_get(question, "answers"), 0));
    if (choice == CHOICE_ONCE && least && !streq(least, ask_choice_name(CHOICE_ONCE)))
        choice = CHOICE_RUN;
    cleanup_record_info struct record_info info = { 0 };
    cleanup_buf struct buf request = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&request, store_get_text(question, "id"));
    buf_put_u8(&request, (uint8_t)choice);
    if (record_load(places, store_get_text(question, "run"), &info, err) < 0 ||
        remote_call(&info, REMOTE_ANSWER, &request, NULL, err) < 0)
        return -1;
    json_object_set_new(question, "answer", json_string(ask_choice_name(choice)));
    if (args_has(args, "json")) {
        json_dumpf(question, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_question(question);
        printf("Answered: %s\n", ask_choice_name(choice));
    }
    return 0;
}

static int answer(const struct args *args, const struct places *places, const char *id,
                  enum ask_choice choice, struct error *err)
{
    cleanup_json json_t *questions = open_questions(places, err);
    if (!questions)
        return -1;
    size_t index;
    json_t *question;
    json_array_foreach (questions, index, question)
        if (streq(store_get_text(question, "id"), id))
            return send_answer(args, places, question, choice, err);
    error_set(err, 0, "no question '%s' is open", id);
    return error_hint(err, "'riegel approve' lists those that are");
}

static int forget(const struct args *args, const struct places *places, const char *id,
                  struct error *err)
{
    if (remembered_forget(places, id, err) < 0)
        return -1;
    if (args_has(args, "json"))
        printf("{\"forgotten\": \"%s\"}\n", id);
    else
        puts("Forgotten. A run that has already used the answer may keep it until it ends.");
    return 0;
}

static int run_approve(const struct args *args, struct error *err)
{
    const char *id = args->words.count ? args->words.items[0] : NULL;
    enum ask_choice choice = CHOICE_ONCE;
    size_t actions = args_has(args, "forget");
    for (size_t i = 0; i < ARRAY_SIZE(answer_flags); i++) {
        if (args_has(args, answer_flags[i].flag)) {
            choice = answer_flags[i].choice;
            actions++;
        }
    }
    if (actions > 1)
        return error_set(err, 0,
                         "give only one of --this-run, --always, --read-only, --deny and "
                         "--forget");
    if (!id && choice != CHOICE_ONCE) {
        error_set(err, 0, "name the question to answer");
        return error_hint(err, "'riegel approve' lists the open ones");
    }
    cleanup_places struct places places = { 0 };
    if (remote_find_places(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    if (!id)
        return list(args, &places, err);
    return args_has(args, "forget") ? forget(args, &places, id, err)
                                    : answer(args, &places, id, choice, err);
}

const struct command cmd_approve = {
    .name = "approve",
    .synopsis = "[--json]\nID [--this-run|--always|--read-only|--deny]\n[ID] --forget",
    .summary = "list or answer open asks; list or forget remembered answers",
    .about = "Without an ID, lists the open questions of all your runs, and this repository's\n"
             "remembered answers. With only an ID, says yes to exactly what was asked.",
    .flags =
        (const struct flag[]){
            { "this-run", 0, NULL, "yes, for the rest of the run" },
            { "always", 0, NULL, "yes, and remember it for the run's repository" },
            { "read-only", 0, NULL, "yes to reading the host, for the rest of the run" },
            { "deny", 0, NULL, "no, for the rest of the run" },
            { "forget", 0, NULL, "forget a remembered answer" },
            { "workspace", 'C', "DIR", "the workspace, if not the current one" },
            { "json", 0, NULL, "print JSON" },
            { 0 },
        },
    .max_words = 1,
    .run = run_approve,
};
