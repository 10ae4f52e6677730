/* Puts a summary into words. */
#include "base/text.h"
#include "changes/summary.h"
#include "record/store.h"

#include <signal.h>

enum { ITEMS_NAMED = 5, ITEM_MAX_BYTES = 120 };

typedef char *item_text(const json_t *item);

static long long number(const json_t *summary, const char *key)
{
    return store_get_number(summary, key);
}

static const char *plural(long long count)
{
    return count == 1 ? "" : "s";
}

static char *plain_item(const json_t *item)
{
    return xstrdup(json_is_string(item) ? json_string_value(item) : store_get_text(item, "path"));
}

static char *folder_item(const json_t *item)
{
    return xasprintf("%s/", json_is_string(item) ? json_string_value(item) : "");
}

static char *remote_item(const json_t *item)
{
    const char *url = store_get_text(item, "url");
    return xasprintf("%s %s%s", store_get_text(item, "key"), *url ? "= " : "removed", url);
}

static char *commit_item(const json_t *item)
{
    const json_t *paths = json_object_get(item, "paths");
    cleanup_free char *first = plain_item(json_array_get(paths, 0));
    return xasprintf("%.10s (%s%s)", store_get_text(item, "id"), first,
                     json_array_size(paths) > 1 ? ", ..." : "");
}

static char *denial_item(const json_t *item)
{
    long long count = number(item, "count");
    return count > 1 ? xasprintf("%.100s (%lld times)", store_get_text(item, "target"), count)
                     : xstrdup(store_get_text(item, "target"));
}

/* NULL for an empty list. */
static char *join(const json_t *summary, const char *key, item_text *text_of)
{
    const json_t *list = json_object_get(summary, key);
    cleanup_strv struct strv texts = { 0 };
    for (size_t i = 0; i < json_array_size(list) && i < ITEMS_NAMED; i++) {
        cleanup_free char *text = text_of(json_array_get(list, i));
        strv_push(&texts, xasprintf("%.*s%s", ITEM_MAX_BYTES, text,
                                    strlen(text) > ITEM_MAX_BYTES ? "..." : ""));
    }
    if (json_array_size(list) > ITEMS_NAMED)
        strv_push(&texts, xasprintf("and %zu more", json_array_size(list) - ITEMS_NAMED));
    return texts.count ? strv_join(&texts, ", ") : NULL;
}

static void add_list(struct strv *lines, const char *label, const json_t *summary, const char *key,
                     item_text *text_of)
{
    cleanup_free char *items = join(summary, key, text_of);
    if (items)
        strv_push(lines, xasprintf("%s: %s", label, items));
}

static char *changes_text(const json_t *summary)
{
    cleanup_strv struct strv parts = { 0 };
    cleanup_free char *folders = join(summary, "folders", folder_item);
    long long deleted = number(summary, "files_deleted");
    long long files = number(summary, "files_added") + number(summary, "files_modified") + deleted;
    long long commits = number(summary, "commits");
    long long refs = number(summary, "refs_moved");
    cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
    if (files)
        buf_printf(&text, "%lld file%s changed", files, plural(files));
    if (number(summary, "lines_added") || number(summary, "lines_removed"))
        buf_printf(&text, " (+%lld -%lld)", number(summary, "lines_added"),
                   number(summary, "lines_removed"));
    if (deleted)
        buf_printf(&text, ", %lld of them deleted", deleted);
    if (files)
        strv_add(&parts, buf_text(&text));
    if (folders)
        strv_push(&parts, xasprintf("changes in %s", folders));
    if (commits || refs)
        strv_push(&parts, commits ? xasprintf("%lld new commit%s", commits, plural(commits))
                                  : xasprintf("%lld ref%s moved", refs, plural(refs)));
    if (parts.count)
        return strv_join(&parts, "; ");
    if (streq(store_get_text(summary, "mode"), "direct"))
        return xstrdup("changes are not recorded in direct mode");
    return xstrdup(json_is_true(json_object_get(summary, "changed"))
                       ? "only times or git's own files changed"
                       : "no changes");
}

static void add_next(struct strv *lines, const json_t *summary)
{
    const char *id = store_get_text(summary, "id");
    bool waiting = number(summary, "staged") || json_array_size(json_object_get(summary, "held"));
    bool changed = json_is_true(json_object_get(summary, "changed"));
    cleanup_strv struct strv commands = { 0 };
    if (waiting || changed)
        strv_push(&commands, xasprintf("riegel diff %s", id));
    if (waiting) {
        strv_push(&commands, xasprintf("riegel apply %s", id));
        strv_push(&commands, xasprintf("riegel discard %s", id));
    }
    if (changed && !streq(store_get_text(summary, "mode"), "staged"))
        strv_push(&commands, xasprintf("riegel undo %s", id));
    if (number(summary, "denials"))
        strv_push(&commands, xasprintf("riegel log %s --denied", id));
    cleanup_free char *joined = strv_join(&commands, " | ");
    if (commands.count)
        strv_push(lines, xasprintf("next: %s", joined));
}

void summary_lines(struct subject *subject, const json_t *summary, struct strv *lines)
{
    cleanup_free char *changes = changes_text(summary);
    cleanup_free char *denied = xasprintf("denied %lld time%s", number(summary, "denials"),
                                          plural(number(summary, "denials")));
    long long others = number(summary, "held_by_others");
    strv_push(lines,
              xasprintf("%s %s: %s%s", store_get_text(summary, "action"),
                        store_get_text(summary, "id"),
                        number(summary, "staged") ? "staged, not yet on the host: " : "", changes));
    add_list(lines, "held, not yet on the host", summary, "held", plain_item);
    if (json_array_size(json_object_get(summary, "held")))
        summary_warn_about_head(subject, lines);
    if (others)
        strv_push(lines,
                  xasprintf("still held from other runs: %lld file%s", others, plural(others)));
    add_list(lines, "protected names among them", summary, "staged_protected", plain_item);
    add_list(lines, "build scripts edited", summary, "build_scripts", plain_item);
    add_list(lines, "git remotes changed", summary, "remotes", remote_item);
    add_list(lines, "new commits that touch protected names", summary, "protected_commits",
             commit_item);
    add_list(lines, denied, summary, "denied", denial_item);
    if (*store_get_text(summary, "limit"))
        strv_push(lines, xasprintf("limit hit: %s", store_get_text(summary, "limit")));
    add_next(lines, summary);
}

char *summary_ending(const json_t *summary)
{
    long long status = number(summary, "exit_status");
    const char *state = store_get_text(summary, "state");
    const char *signal =
        status > 128 && status < 128 + SIGRTMIN ? sigabbrev_np((int)status - 128) : NULL;
    if (!streq(state, "ended"))
        return xstrdup(state);
    if (*store_get_text(summary, "limit") && status == 124)
        return xstrdup("limit");
    return signal ? xasprintf("SIG%s", signal) : xasprintf("exit %lld", status);
}
