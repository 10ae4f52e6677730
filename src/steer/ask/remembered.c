/* Keeps a repository's "always" answers. With a file for each, runs need no lock between them. */
#include "steer/ask/remembered.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "record/store.h"

#define SUFFIX ".json"

static char *folder_of(const struct places *places)
{
    return path_join(places->repository_state, "answers");
}

static char *name_of(const struct ask_topic *topic)
{
    cleanup_free char *key =
        xasprintf("%s %d %s", ask_kind_name(topic->kind), topic->reading, topic->subject);
    return xasprintf("%.*s" SUFFIX, REMEMBERED_ID_LENGTH, digest_of(key, strlen(key)).hex);
}

int remembered_find(const struct places *places, const struct ask_topic *topic, struct error *err)
{
    cleanup_free char *folder = folder_of(places);
    cleanup_free char *name = name_of(topic);
    cleanup_free char *path = path_join(folder, name);
    cleanup_json json_t *answer = store_read(AT_FDCWD, path, err);
    if (!answer)
        return err->code == ENOENT ? 0 : -1;
    /* The name is short enough for a cell to find a second subject that has it. */
    cleanup_free char *subject = store_get_path(answer, "subject");
    return streq(subject, topic->subject) &&
           streq(store_get_text(answer, "kind"), ask_kind_name(topic->kind)) &&
           json_is_true(json_object_get(answer, "read_only")) == topic->reading;
}

int remembered_add(const struct places *places, const struct ask_topic *topic, struct error *err)
{
    if (remembered_find(places, topic, err) < 0 && err->code == EPROTONOSUPPORT)
        return -1;
    cleanup_free char *folder = folder_of(places);
    cleanup_free char *name = name_of(topic);
    cleanup_fd int folder_fd = places_make_state(folder, err);
    cleanup_json json_t *answer = json_pack(
        "{sssosbss}", "kind", ask_kind_name(topic->kind), "subject", store_path(topic->subject),
        "read_only", topic->reading, "time", store_time_text(store_now_us()).text);
    return folder_fd < 0 ? -1 : store_write(folder_fd, name, answer, err);
}

static bool is_id(const char *text, const char *suffix)
{
    return strspn(text, "0123456789abcdef") == REMEMBERED_ID_LENGTH &&
           streq(text + REMEMBERED_ID_LENGTH, suffix);
}

static void list_one(json_t *list, const char *folder, const char *name)
{
    struct error err;
    cleanup_free char *path = path_join(folder, name);
    cleanup_json json_t *answer = store_read(AT_FDCWD, path, &err);
    if (!answer) {
        error_print(&err);
        return;
    }
    cleanup_free char *subject = store_get_path(answer, "subject");
    const char *time = store_get_text(answer, "time");
    size_t at = json_array_size(list);
    while (at && strcmp(store_get_text(json_array_get(list, at - 1), "time"), time) > 0)
        at--;
    json_array_insert_new(list, at,
                          json_pack("{ss#sososbso}", "id", name, REMEMBERED_ID_LENGTH, "kind",
                                    store_text(store_get_text(answer, "kind")), "subject",
                                    store_text(subject), "read_only",
                                    json_is_true(json_object_get(answer, "read_only")), "time",
                                    store_text(time)));
}

json_t *remembered_list(const struct places *places, struct error *err)
{
    cleanup_free char *folder = folder_of(places);
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    if (!dir && errno != ENOENT) {
        error_format(err, errno, "cannot read '%s'", folder);
        return NULL;
    }
    json_t *list = json_array();
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (is_id(entry->d_name, SUFFIX))
            list_one(list, folder, entry->d_name);
    return list;
}

int remembered_forget(const struct places *places, const char *id, struct error *err)
{
    cleanup_free char *folder = folder_of(places);
    cleanup_free char *path = xasprintf("%s/%s" SUFFIX, folder, id);
    errno = ENOENT;
    if (is_id(id, "") && unlink(path) == 0)
        return 0;
    if (errno != ENOENT)
        return error_set(err, errno, "cannot remove '%s'", path);
    error_set(err, 0, "no answer is remembered as '%s' in this repository", id);
    return error_hint(err, "'riegel approve' lists them");
}
