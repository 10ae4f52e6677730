/* riegel shim: makes plain `claude`, `codex` and `copilot` start in a cell. */
#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "cli/command.h"

#define MARK "# riegel shims"
#define SYSTEM_SHIMS "/usr/local/lib/riegel/shims"

enum { STARTUP_FILE_MAX = 16 << 20 };

static const char *const agents[] = { "claude", "codex", "copilot" };

/* A shell's start-up file, which gets one marked line. */
struct startup_file {
    const char *path; /* absolute, or below the home */
    bool is_fish;
    const char *made_if; /* a missing file is made if this exists; NULL for never */
};

static const struct startup_file user_files[] = {
    { ".profile", false, "" },
    { ".bash_profile", false, NULL },
    { ".bashrc", false, "" },
    { ".zshrc", false, NULL },
    { ".config/fish/config.fish", true, ".config/fish" },
    { 0 },
};

static const struct startup_file system_files[] = {
    { "/etc/profile.d/riegel-shims.sh", false, "/etc/profile.d" },
    { "/etc/bash.bashrc", false, NULL },
    { "/etc/zsh/zshrc", false, NULL },
    { "/etc/fish/conf.d/riegel-shims.fish", true, "/etc/fish/conf.d" },
    { 0 },
};

static char *path_line(const char *folder, bool is_fish)
{
    cleanup_free char *word = text_shell_word(folder);
    return is_fish ? xasprintf("set -gx PATH %s $PATH " MARK "\n", word)
                   : xasprintf("export PATH=%s:\"$PATH\" " MARK "\n", word);
}

/* The line goes last, so that it beats what nvm and the like put on PATH. */
static void rewrite(struct cursor old, const char *line, struct buf *out)
{
    for (struct cursor each; cursor_get_until(&old, '\n', &each);)
        if (each.left < strlen(MARK) ||
            memcmp(each.at + each.left - strlen(MARK), MARK, strlen(MARK)) != 0)
            buf_put(out, each.at, each.left + 1);
    buf_put(out, old.at, old.left);
    if (line)
        buf_printf(out, "%s%s", old.left ? "\n" : "", line);
}

/* `folder` is NULL to take the line out. A file that is a symlink stays one. */
static int edit(const char *home, const struct startup_file *file, const char *folder,
                struct error *err)
{
    cleanup_free char *named = path_clean(home, file->path);
    cleanup_free char *path = places_resolve(named);
    cleanup_free char *condition = file->made_if ? path_clean(home, file->made_if) : NULL;
    struct stat status = { .st_mode = 0644 };
    cleanup_buf struct buf before = BUF_INIT(STARTUP_FILE_MAX);
    if (stat(path, &status) < 0 && (!folder || !condition || access(condition, F_OK) < 0))
        return 0;
    if (fs_read(AT_FDCWD, path, &before) < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot read '%s'", named);

    cleanup_free char *line = folder ? path_line(folder, file->is_fish) : NULL;
    cleanup_buf struct buf after = BUF_INIT(SIZE_MAX);
    rewrite(buf_cursor(&before), line, &after);
    if (after.length == before.length && streq(buf_text(&after), buf_text(&before)))
        return 0;
    bool remove = after.length == 0 && file->made_if && streq(named, path);
    if ((remove ? unlink(path)
                : fs_replace(AT_FDCWD, path, after.data, after.length, status.st_mode & 0777)) < 0)
        return error_set(err, errno, "cannot change '%s'", named);
    say("%s %s", folder ? "added a line to" : "took the line out of", named);
    return 0;
}

static int write_shims(const char *folder, struct error *err)
{
    cleanup_free char *program = realpath("/proc/self/exe", NULL);
    cleanup_fd int folder_fd = program ? fs_make_dirs(AT_FDCWD, folder, 0755) : -1;
    if (folder_fd < 0)
        return error_set(err, errno, "cannot make '%s'", folder);
    cleanup_free char *word = text_shell_word(program);
    for (size_t i = 0; i < ARRAY_SIZE(agents); i++) {
        cleanup_free char *script = xasprintf("#!/bin/sh\n# Made by 'riegel shim install'.\n"
                                              "[ -S " INSIDE_DOOR " ] && exec " INSIDE_PROGRAM
                                              " %s \"$@\"\nexec %s %s \"$@\"\n",
                                              agents[i], word, agents[i]);
        if (fs_replace(folder_fd, agents[i], script, strlen(script), 0755) < 0)
            return error_set(err, errno, "cannot write '%s/%s'", folder, agents[i]);
    }
    return 0;
}

static int remove_shims(const char *folder, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(agents); i++) {
        cleanup_free char *path = path_join(folder, agents[i]);
        if (unlink(path) < 0 && errno != ENOENT)
            return error_set(err, errno, "cannot remove '%s'", path);
    }
    rmdir(folder);
    return 0;
}

static char *shim_folder(const char *home, bool system)
{
    const char *data = getenv("XDG_DATA_HOME");
    cleanup_free char *path = system                 ? xstrdup(SYSTEM_SHIMS)
                              : data && *data == '/' ? path_join(data, "riegel/shims")
                                                     : path_join(home, ".local/share/riegel/shims");
    return places_resolve(path);
}

static int run_shim(const struct args *args, struct error *err)
{
    const char *action = args->words.count ? args->words.items[0] : "";
    bool install = streq(action, "install");
    bool system = args_has(args, "system");
    if (!install && !streq(action, "remove")) {
        error_set(err, 0, "say what to do with the shims");
        return error_hint(err, "riegel shim install, or riegel shim remove");
    }
    if (system && geteuid() != 0) {
        error_set(err, 0, "only root can change the shims of all users");
        return error_hint(err, "sudo riegel shim %s --system", action);
    }
    cleanup_places struct places places = { 0 };
    if (places_find(&places, "/", err) < 0)
        return -1;
    umask(022);
    cleanup_free char *folder = shim_folder(places.home, system);
    if ((install ? write_shims(folder, err) : remove_shims(folder, err)) < 0)
        return -1;
    for (const struct startup_file *file = system ? system_files : user_files; file->path; file++)
        if (edit(places.home, file, install ? folder : NULL, err) < 0)
            return -1;
    if (install) {
        say("in a new shell, claude, codex and copilot start in a cell");
        say("editors can run %s/claude and its neighbours; their built-in agents are not contained",
            folder);
    }
    return 0;
}

const struct command cmd_shim = {
    .name = "shim",
    .synopsis = "install|remove [--system]",
    .summary = "make plain claude, codex and copilot start in a cell",
    .about =
        "Puts scripts named claude, codex and copilot first on PATH, by one line in each of your\n"
        "shells' start-up files. An editor that starts an agent's program can be pointed at\n"
        "them. An editor's built-in agent is not contained.",
    .flags = (const struct flag[]){ { "system", 0, NULL, "for all users of this machine" }, { 0 } },
    .max_words = 1,
    .run = run_shim,
};
