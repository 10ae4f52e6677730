/* Reads the files that the layers of a policy come from. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load/load.h"

static int cannot_read(const char *path, struct error *err)
{
    if (errno == EFBIG)
        return error_set(err, 0, "%s: larger than the limit of 4 MiB", path);
    error_set(err, errno, "cannot read the policy '%s'", path);
    if (err->code == ENOENT)
        return error_hint(err, "check the path; riegel never falls back to another policy");
    return error_hint(err, "make it a file that you can read");
}

static int merge_text(struct merger *merger, struct policy_source source, const struct buf *text,
                      struct error *err)
{
    cleanup_jsonc struct jsonc document = { 0 };
    if (jsonc_load(&document, source.file, buf_cursor(text), err) < 0)
        return -1;
    /* A file that a crash or a full disk cut to nothing must not pass for a policy. */
    const char *whole = buf_text(&document.text);
    if (!whole[strspn(whole, " \t\r\n")]) {
        error_set(err, 0, "%s:1:1: the file is empty", source.file);
        return error_hint(err, "write {} for a policy that says nothing");
    }
    source.document = &document;
    source.root = document.root;
    return policy_merge(merger, &source, err);
}

/* A link that leads nowhere is not the same as no file. */
static bool is_absent(const char *path)
{
    struct stat status;
    return lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static int open_managed(const char *path, struct error *err)
{
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_set(err, errno, "cannot read the managed policy '%s'", path);
        return error_hint(err, "it must be readable by everyone; ask whoever manages this machine");
    }
    if (status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return take_fd(&fd);
    cleanup_free char *word = text_shell_word(path);
    error_set(err, 0, "the managed policy '%s' must be owned and writable by root only", path);
    return error_hint(err, "as root: chown root %s && chmod go-w %s", word, word);
}

static int load_managed_file(struct merger *merger, const char *path, struct error *err)
{
    cleanup_fd int fd = open_managed(path, err);
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    if (fd < 0)
        return -1;
    if (fs_read_fd(fd, &text) < 0)
        return cannot_read(path, err);
    merger->policy->has_managed = true;
    return merge_text(merger, (struct policy_source){ .layer = LAYER_MANAGED, .file = path }, &text,
                      err);
}

static int list_drop_ins(struct strv *paths, struct error *err)
{
    const char *folder = POLICY_MANAGED_DIR "/policy.d";
    if (is_absent(folder))
        return 0;
    cleanup_fd int fd = open_managed(folder, err);
    if (fd < 0)
        return -1;
    cleanup_dir DIR *dir = fs_open_dir(fd, "");
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (*entry->d_name != '.' && ends_with(entry->d_name, ".json"))
            strv_push(paths, path_join(folder, entry->d_name));
    if (!dir || errno)
        return error_set(err, errno, "cannot list '%s'", folder);
    strv_sort(paths);
    return 0;
}

int policy_load_managed(struct merger *merger, struct error *err)
{
    if (is_absent(POLICY_MANAGED_DIR))
        return 0;
    const char *first = POLICY_MANAGED_DIR "/policy.json";
    cleanup_fd int folder_fd = open_managed(POLICY_MANAGED_DIR, err);
    cleanup_strv struct strv drop_ins = { 0 };
    if (folder_fd < 0 || (!is_absent(first) && load_managed_file(merger, first, err) < 0) ||
        list_drop_ins(&drop_ins, err) < 0)
        return -1;
    for (size_t i = 0; i < drop_ins.count; i++)
        if (load_managed_file(merger, drop_ins.items[i], err) < 0)
            return -1;
    return 0;
}

static int load_own_file(struct merger *merger, enum policy_layer layer, const char *path,
                         struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    if (fs_read_trusted(path, &text) < 0)
        return cannot_read(path, err);
    strv_add(&merger->policy->source_files, path);
    return merge_text(merger, (struct policy_source){ .layer = layer, .file = path }, &text, err);
}

char *policy_user_file(const struct places *places)
{
    return path_join(places->config_dir, "policy.json");
}

int policy_load_first_launch(struct merger *merger, const struct places *places, struct error *err)
{
    cleanup_free char *path = path_join(places->repository_state, POLICY_FIRST_LAUNCH_FILE);
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    if (fs_read(AT_FDCWD, path, &text) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : cannot_read(path, err);
    return merge_text(merger, (struct policy_source){ LAYER_USER, path, .silent = true }, &text,
                      err);
}

int policy_load_user(struct merger *merger, const struct places *places, struct error *err)
{
    cleanup_free char *path = policy_user_file(places);
    return is_absent(path) ? 0 : load_own_file(merger, LAYER_USER, path, err);
}

int policy_load_file(struct merger *merger, const char *path, struct error *err)
{
    return load_own_file(merger, LAYER_FILE, path, err);
}

int policy_load_project(struct merger *merger, const struct places *places,
                        struct project_file *project, struct error *err)
{
    cleanup_free char *path = path_join(places->workspace, POLICY_PROJECT_FILE);
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    project->state = PROJECT_ABSENT;
    if (fs_read(AT_FDCWD, path, &text) < 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            return 0;
        if (errno != ELOOP)
            return cannot_read(path, err);
        error_set(err, 0, "the project's policy '%s' is reached through a symlink", path);
        return error_hint(err, "put the file itself there, or name it with --policy");
    }
    project->digest = digest_of(buf_text(&text), text.length);
    int trusted = policy_is_trusted(places, &project->digest, err);
    if (trusted < 0)
        return -1;
    project->state = trusted ? PROJECT_TRUSTED : PROJECT_UNTRUSTED;
    const struct policy_source source = {
        .layer = LAYER_PROJECT,
        .file = path,
        .untrusted = project->state != PROJECT_TRUSTED && !project->assume_trusted,
    };
    return merge_text(merger, source, &text, err);
}
