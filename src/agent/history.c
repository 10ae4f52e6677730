/* Copies this project's conversations and memory into the private home, and no other project's. */
#include "agent/setup.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

enum {
    HEAD_MAX_BYTES = 16 << 20, /* how far into a conversation its folder is looked for */
    CLAUDE_NAME_MAX = 200,     /* Claude Code cuts a longer name here, and adds a hash */
    CODEX_DEPTH = 3,           /* year, month, day */
};

enum owner { OWNER_UNKNOWN, OWNER_THIS_PROJECT, OWNER_OTHER_PROJECT };

/* Names below are relative to the agent's folder. */
static int open_on_host(const struct setup *setup, const char *name, int flags)
{
    cleanup_free char *path = path_join(setup->host_folder, name);
    cleanup_free char *real = userfile_resolve(setup->places, path);
    return real ? fs_open(AT_FDCWD, real, flags | O_RDONLY | O_NONBLOCK, 0) : -1;
}

static void list_folder(const struct setup *setup, const char *name, struct strv *entries)
{
    cleanup_fd int fd = open_on_host(setup, name, O_DIRECTORY);
    cleanup_dir DIR *dir = fd >= 0 ? fs_open_dir(fd, "") : NULL;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        strv_push(entries, path_join(name, entry->d_name));
}

/* The rest of the line after the first `marker`, from a file that is read no further than that. */
static char *text_after(int fd, const char *marker)
{
    cleanup_buf struct buf head = BUF_INIT(HEAD_MAX_BYTES);
    for (size_t wanted = 8192; fd >= 0; wanted *= 2) {
        buf_reset(&head);
        uint8_t *room = buf_extend(&head, wanted);
        ssize_t got = room ? pread(fd, room, wanted, 0) : -1;
        if (got <= 0)
            break;
        buf_truncate(&head, (size_t)got);
        const char *found = strstr(buf_text(&head), marker);
        bool at_end = (size_t)got < wanted;
        if (found && (at_end || strlen(found) > 4096))
            return xstrndup(found + strlen(marker), strcspn(found + strlen(marker), "\n"));
        if (at_end)
            break;
    }
    return NULL;
}

static enum owner find_owner(const struct setup *setup, const char *name, const char *marker)
{
    cleanup_fd int fd = open_on_host(setup, name, 0);
    cleanup_free char *text = text_after(fd, marker);
    if (!text)
        return OWNER_UNKNOWN;
    cleanup_json json_t *quoted = json_loads(text, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
    if (*text == '\'' && ends_with(text + 1, "'"))
        text[strlen(text) - 1] = '\0';
    const char *folder =
        json_is_string(quoted) ? json_string_value(quoted) : text + (*text == '\'');
    return path_within(folder, setup->places->workspace) ? OWNER_THIS_PROJECT : OWNER_OTHER_PROJECT;
}

static enum owner find_transcript_owner(const struct setup *setup, const char *name)
{
    return find_owner(setup, name, "\"cwd\":");
}

static int copy_history(struct setup *setup, const char *name, struct error *err)
{
    cleanup_free char *from = path_join(setup->host_folder, name);
    cleanup_free char *to = path_join(setup->folder, name);
    return home_copy(&setup->home, from, to, COPY_HISTORY, err);
}

/* Claude Code writes a dash for each UTF-16 unit that is not a letter or a digit. */
static char *claude_project_name(const char *folder)
{
    cleanup_buf struct buf name = BUF_INIT(SIZE_MAX / 4);
    for (const unsigned char *at = (const unsigned char *)folder; *at; at++) {
        if (isalnum(*at))
            buf_put_u8(&name, *at);
        else if ((*at & 0xc0) != 0x80)
            buf_put_text(&name, *at >= 0xf0 ? "--" : "-");
    }
    if (name.length > CLAUDE_NAME_MAX)
        buf_truncate(&name, CLAUDE_NAME_MAX);
    return xasprintf("projects/%s", buf_text(&name));
}

/* "/a/b-c" and "/a/b/c" share a name, so each conversation says for itself whose it is. */
static int copy_claude_conversations(struct setup *setup, const char *project, struct error *err)
{
    cleanup_strv struct strv entries = { 0 };
    list_folder(setup, project, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i];
        if (!ends_with(name, ".jsonl") || find_transcript_owner(setup, name) != OWNER_THIS_PROJECT)
            continue;
        cleanup_free char *attachments = xstrndup(name, strlen(name) - strlen(".jsonl"));
        if (copy_history(setup, name, err) < 0 || copy_history(setup, attachments, err) < 0)
            return -1;
    }
    return 0;
}

/* Memory belongs to the main checkout. It stays outside if another project has the same name. */
static int copy_claude_memory(struct setup *setup, const char *project, char *checkout,
                              struct error *err)
{
    struct places places = *setup->places;
    places.workspace = checkout;
    const struct setup of_checkout = { .places = &places, .host_folder = setup->host_folder };
    cleanup_strv struct strv entries = { 0 };
    list_folder(setup, project, &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (ends_with(entries.items[i], ".jsonl") &&
            find_transcript_owner(&of_checkout, entries.items[i]) == OWNER_OTHER_PROJECT)
            return 0;
    cleanup_free char *memory = path_join(project, "memory");
    return copy_history(setup, memory, err);
}

int history_copy_claude(struct setup *setup, struct error *err)
{
    cleanup_free char *checkout = setup_main_checkout(setup);
    cleanup_free char *checkout_name = claude_project_name(checkout);
    cleanup_free char *workspace_name = claude_project_name(setup->places->workspace);
    cleanup_strv struct strv projects = { 0 };
    list_folder(setup, "projects", &projects);
    for (size_t i = 0; i < projects.count; i++) {
        const char *project = projects.items[i];
        if (starts_with(project, workspace_name) &&
            copy_claude_conversations(setup, project, err) < 0)
            return -1;
        if (streq(project, checkout_name) && copy_claude_memory(setup, project, checkout, err) < 0)
            return -1;
    }
    return 0;
}

static int copy_codex_sessions(struct setup *setup, const char *folder, unsigned depth,
                               struct error *err)
{
    cleanup_strv struct strv entries = { 0 };
    list_folder(setup, folder, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i];
        if (!ends_with(name, ".jsonl")) {
            if (depth < CODEX_DEPTH && copy_codex_sessions(setup, name, depth + 1, err) < 0)
                return -1;
        } else if (find_transcript_owner(setup, name) == OWNER_THIS_PROJECT &&
                   copy_history(setup, name, err) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Codex lists conversations from an index, which it builds from their files only if it has none. */
static void remove_codex_index(struct setup *setup)
{
    cleanup_dir DIR *dir = fs_open_dir(setup->home.fd, setup->folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (starts_with(entry->d_name, "state_") && strstr(entry->d_name, ".sqlite"))
            unlinkat(dirfd(dir), entry->d_name, 0);
}

int history_copy_codex(struct setup *setup, struct error *err)
{
    size_t copied_before = setup->home.files_copied;
    int result = copy_codex_sessions(setup, "sessions", 0, err);
    if (setup->home.files_copied > copied_before)
        remove_codex_index(setup);
    return result;
}

int history_copy_copilot(struct setup *setup, struct error *err)
{
    cleanup_strv struct strv sessions = { 0 };
    list_folder(setup, "session-state", &sessions);
    for (size_t i = 0; i < sessions.count; i++) {
        cleanup_free char *about = path_join(sessions.items[i], "workspace.yaml");
        if (find_owner(setup, about, "\ncwd: ") == OWNER_THIS_PROJECT &&
            copy_history(setup, sessions.items[i], err) < 0)
            return -1;
    }
    return 0;
}
