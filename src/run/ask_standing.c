/* Keeps the answers that hold for the rest of a run, and consults the remembered ones. */
#include "run/ask_state.h"

#include "steer/ask/remembered.h"

/* For all but hosts, only `whole` counts. */
struct standings {
    enum standing reading, whole;
};

static char *key_of(const struct ask_topic *topic)
{
    return xasprintf("%d %s", topic->kind, topic->subject);
}

static struct standings *entry_for(struct run *run, const struct ask_topic *topic)
{
    cleanup_free char *key = key_of(topic);
    struct map_entry *entry = map_insert(&run->asks->standings, key, strlen(key));
    if (!entry->value)
        entry->value = xcalloc(1, sizeof(struct standings));
    return entry->value;
}

void standing_allow(struct run *run, const struct ask_topic *topic, bool read_only)
{
    struct standings *entry = entry_for(run, topic);
    entry->reading = STANDING_YES;
    if (!read_only)
        entry->whole = STANDING_YES;
}

void standing_refuse(struct run *run, const struct ask_topic *topic, bool writing_only)
{
    struct standings *entry = entry_for(run, topic);
    if (entry->whole == STANDING_NONE)
        entry->whole = STANDING_NO;
    if (entry->reading == STANDING_NONE && !writing_only)
        entry->reading = STANDING_NO;
}

static bool is_remembered(const struct run *run, const struct ask_topic *topic, bool reading)
{
    static bool warned;
    struct error err;
    int found = remembered_find(&run->places,
                                &(struct ask_topic){ topic->kind, topic->subject, reading }, &err);
    if (found < 0 && !warned)
        error_print(&err);
    warned |= found < 0;
    return found > 0;
}

static enum standing of_topic(const struct run *run, const struct ask_topic *topic, bool recall,
                              bool *read_only)
{
    cleanup_free char *key = key_of(topic);
    const struct standings *entry = map_get(&run->asks->standings, key);
    enum standing standing = !entry           ? STANDING_NONE
                             : topic->reading ? entry->reading
                                              : entry->whole;
    if (standing != STANDING_NONE) {
        *read_only |= entry->reading == STANDING_YES && entry->whole != STANDING_YES;
        return standing;
    }
    if (recall && is_remembered(run, topic, false))
        return STANDING_REMEMBERED;
    if (!recall || !topic->reading || !is_remembered(run, topic, true))
        return STANDING_NONE;
    *read_only = true;
    return STANDING_REMEMBERED;
}

static enum standing of_question(const struct run *run, const struct question *question,
                                 bool recall, bool *read_only)
{
    enum standing all = STANDING_YES;
    *read_only = false;
    for (size_t i = 0; i < question->topic_count; i++) {
        enum standing one = of_topic(run, &question->topics[i], recall, read_only);
        if (one == STANDING_NO)
            return one;
        if (one == STANDING_NONE || all == STANDING_YES)
            all = one;
    }
    return all;
}

enum standing standing_of(const struct run *run, const struct question *question, bool *read_only)
{
    return of_question(run, question, false, read_only);
}

enum standing standing_recall(const struct run *run, const struct question *question,
                              bool *read_only)
{
    return of_question(run, question, question_offers(question, CHOICE_ALWAYS), read_only);
}
