/* Lists the records in riegel's state, and finds one by what the user typed. */
#include "record/catalog.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "record/store.h"

void record_info_free(struct record_info *info)
{
    char *texts[] = { info->path,  info->action, info->of,   info->name,   info->workspace,
                      info->agent, info->mode,   info->tier, info->command };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        free(texts[i]);
    json_decref(info->start);
    json_decref(info->end);
    *info = (struct record_info){ 0 };
}

void record_list_free(struct record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        record_info_free(&list->items[i]);
    free(list->items);
    *list = (struct record_list){ 0 };
}

bool record_is_alive(int dir_fd)
{
    cleanup_fd int fd = fs_open_regular(dir_fd, "events.jsonl");
    struct flock whole = { .l_type = F_RDLCK };
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

static bool is_id(const char *text)
{
    return strlen(text) == RECORD_ID_LENGTH && !text[strspn(text, "0123456789abcdef")];
}

static char *command_of(const json_t *start)
{
    cleanup_strv struct strv words = { 0 };
    const json_t *argv = json_object_get(start, "argv");
    for (size_t i = 0; i < json_array_size(argv); i++) {
        const char *word = json_string_value(json_array_get(argv, i));
        strv_push(&words, text_shell_word(word ? word : ""));
    }
    cleanup_free char *joined = strv_join(&words, " ");
    return text_escape(joined);
}

static int load_start(int dir_fd, struct record_info *info, struct error *err)
{
    info->start = store_read(dir_fd, "run.json", err);
    if (!info->start)
        return -1;
    info->action = text_escape(store_get_text(info->start, "action"));
    info->of = text_escape(store_get_text(info->start, "of"));
    info->name = text_escape(store_get_text(info->start, "name"));
    info->agent = text_escape(store_get_text(info->start, "agent"));
    info->mode = text_escape(store_get_text(info->start, "mode"));
    info->tier = text_escape(store_get_text(info->start, "tier"));
    info->workspace = store_get_path(info->start, "workspace");
    info->command = command_of(info->start);
    info->started_us = store_get_number(info->start, "started_us");
    return 0;
}

static int load_end(int dir_fd, struct record_info *info, struct error *err)
{
    /* In this order, a run that ends meanwhile is never taken for one that was killed. */
    bool locked = record_is_alive(dir_fd);
    info->end = store_read(dir_fd, "end.json", err);
    if (!info->end && err->code != ENOENT)
        return -1;
    info->alive = locked && !info->end;
    info->ended_us = store_get_number(info->end, "ended_us");
    info->exit_status = (int)store_get_number(info->end, "exit_status");
    return 0;
}

/* Returns 1, or 0 for a record that is not of `workspace` (which may be NULL). */
static int load(const struct places *places, const char *id, const char *workspace,
                struct record_info *info, struct error *err)
{
    text_copy(info->id, sizeof info->id, id);
    info->path = xasprintf("%s/runs/%s", places->state_dir, id);
    cleanup_fd int dir_fd = fs_open(AT_FDCWD, info->path, O_PATH | O_DIRECTORY, 0);
    if (dir_fd < 0)
        return error_set(err, errno, "cannot open the record of run %s", id);
    int loaded = load_start(dir_fd, info, err);
    if (loaded == 0 && workspace && !streq(info->workspace, workspace))
        return 0;
    if (loaded < 0 || load_end(dir_fd, info, err) < 0)
        return error_wrap(err, "cannot use the record of run %s", id);
    return 1;
}

int record_load(const struct places *places, const char *id, struct record_info *info,
                struct error *err)
{
    if (!is_id(id))
        return error_set(err, ENOENT, "'%s' is not the id of a run", id);
    return load(places, id, NULL, info, err) < 0 ? -1 : 0;
}

static int newest_first(const void *left, const void *right)
{
    const struct record_info *a = left;
    const struct record_info *b = right;
    if (a->started_us != b->started_us)
        return a->started_us < b->started_us ? 1 : -1;
    return strcmp(a->id, b->id);
}

int record_list(const struct places *places, bool all, struct record_list *list, struct error *err)
{
    cleanup_free char *runs = path_join(places->state_dir, "runs");
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, runs);
    if (!dir)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot list '%s'", runs);
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        if (!is_id(entry->d_name))
            continue;
        cleanup_record_info struct record_info info = { 0 };
        struct error problem;
        int found = load(places, entry->d_name, all ? NULL : places->workspace, &info, &problem);
        if (found > 0) {
            *ARRAY_PUSH(list->items, list->count) = info;
            info = (struct record_info){ 0 };
        } else if (found < 0 && problem.code != ENOENT) { /* else: being made, or being pruned */
            say("%s", problem.message);
            list->has_newer |= problem.code == EPROTONOSUPPORT;
        }
    }
    if (errno)
        return error_set(err, errno, "cannot list '%s'", runs);
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, newest_first);
    return 0;
}

int record_list_check_whole(const struct record_list *list, struct error *err)
{
    if (!list->has_newer)
        return 0;
    error_set(err, 0, "cannot tell which run is meant, since one has a newer format");
    return error_hint(err, "name the run, or use the newer riegel");
}

static struct record_info *by_name(const struct record_list *list, const char *name,
                                   const char *workspace)
{
    struct record_info *elsewhere = NULL;
    for (struct record_info *info = list->items; info != ARRAY_END(list->items, list->count);
         info++) {
        if (name ? !*name || !streq(info->name, name) : !record_is_run(info))
            continue;
        if (streq(info->workspace, workspace))
            return info;
        elsewhere = elsewhere ? elsewhere : info;
    }
    return elsewhere;
}

static struct record_info *by_prefix(const struct record_list *list, const char *prefix,
                                     struct error *err)
{
    struct record_info *found = NULL;
    for (size_t i = 0; *prefix && i < list->count; i++) {
        if (!starts_with(list->items[i].id, prefix))
            continue;
        if (found) {
            error_format(err, 0, "'%s' could be run %s or %s", prefix, found->id,
                         list->items[i].id);
            error_format_hint(err, "type more of the id");
            return NULL;
        }
        found = &list->items[i];
    }
    return found;
}

int record_find(const struct places *places, const char *word, struct record_info *info,
                struct error *err)
{
    if (word && is_id(word)) {
        int loaded = record_load(places, word, info, err);
        if (loaded == 0 || err->code != ENOENT)
            return loaded;
        record_info_free(info);
    }
    cleanup_record_list struct record_list list = { 0 };
    if (record_list(places, word != NULL, &list, err) < 0 ||
        (!word && record_list_check_whole(&list, err) < 0))
        return -1;
    if (word)
        error_format(err, 0, "there is no run '%s'", word);
    else
        error_format(err, 0, "there has been no run in '%s'", places->workspace);
    error_format_hint(err, "'riegel runs --all' lists the runs of every workspace");

    struct record_info *found = list.count ? by_name(&list, word, places->workspace) : NULL;
    if (!found && word)
        found = by_prefix(&list, word, err);
    if (!found)
        return -1;
    *info = *found;
    *found = (struct record_info){ 0 };
    return 0;
}
