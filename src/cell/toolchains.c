/* Shows a cell the toolchains on PATH, and no more of the folders around them than they need. */
#include "cell/toolchains.h"

#include "base/embedded.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "cell/trail.h"
#include "cell/view.h"

/* How far one program may lead to the next: a launcher, its environment, that one's interpreter. */
enum { MAX_DEPTH = 4, SHEBANG_MAX = 256 };

/* Folders of the home whose programs need files from elsewhere in the home. */
static const struct {
    const char *within, *needs;
} managers[] = {
    { ".cargo/bin", ".rustup" },
    { ".asdf", ".asdf" },
    { ".asdf", ".tool-versions" },
    { ".volta", ".volta" },
    { ".local/share/mise", ".local/share/mise" },
    { ".local/share/pnpm", ".local/share/pnpm/global" },
    { ".local/share/pnpm", ".local/share/pnpm/.tools" },
    { ".bun/bin", ".bun/install/global" },
};

/* One of these beside a `bin` marks the whole folder as an installation: conda, Homebrew, a Python
 * environment, a JDK, Go, Node, pyenv and its kin. */
static const char *const prefix_marks[] = { "conda-meta", "Cellar",       "pyvenv.cfg", "jmods",
                                            "pkg/tool",   "include/node", "shims",      NULL };
/* Beside any other `bin`, only these are shown: it may as well belong to a project. */
static const char *const prefix_parts[] = { "lib",   "lib64", "libexec", "include",
                                            "share", "boot",  NULL };
static const char *const program_folders[] = { "bin", "sbin", "shims", "condabin", NULL };

struct scene {
    struct cell_plan *plan;
    const struct places *places;
};

static void show_program(const struct scene *scene, const char *path, int depth);

static bool exists_in(const char *folder, const char *name)
{
    cleanup_free char *path = path_join(folder, name);
    return access(path, F_OK) == 0;
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && !streq(*names, name))
        names++;
    return *names != NULL;
}

/* Folders that hold the things of many programs, or of the user. */
static bool is_too_wide(const struct places *places, const char *path)
{
    static const char *const shared[] = { ".local", ".local/share", ".config", ".cache",
                                          ".ssh",   ".gnupg",       ".aws",    NULL };
    static const char *const machine[] = { "/tmp", "/var", "/var/tmp", "/var/lib", "/run", "/home",
                                           "/mnt", "/srv", "/media",   "/root",    NULL };
    const char *in_home = path_below(path, places->home);
    return path_within(places->home, path) || path_within(places->workspace, path) ||
           path_within(places->state_dir, path) || (in_home && is_one_of(in_home, shared)) ||
           is_one_of(path, machine) || path_within(path, "/proc") || path_within(path, "/dev") ||
           path_within(path, "/sys");
}

static void cover_secrets(struct cell_plan *plan, const char *folder)
{
    cleanup_strv struct strv names = { 0 };
    embedded_words("cell/toolchain-secrets.txt", &names);
    cleanup_fd int folder_fd = fs_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
    for (size_t i = 0; folder_fd >= 0 && i < names.count; i++) {
        cleanup_fd int fd = fs_open(folder_fd, names.items[i], O_PATH, 0);
        cleanup_free char *path = fd < 0 ? NULL : path_join(folder, names.items[i]);
        if (path)
            cell_plan_add(plan, CELL_BLANK, path, NULL, CELL_OPTIONAL)->reason =
                "a toolchain's credentials";
    }
}

/* Returns whether this real path is newly shown. */
static bool show(const struct scene *scene, const char *path)
{
    if (trail_is_shown(scene->plan, path) || is_too_wide(scene->places, path) ||
        taint_at(scene->places, path))
        return false;
    cell_plan_add(scene->plan, CELL_BIND, path, path, CELL_OPTIONAL)->reason = "toolchain";
    cover_secrets(scene->plan, path);
    return true;
}

/* Plans the links on the way. False if the path leads nowhere, or where a cell decided. */
static bool follow(const struct scene *scene, const char *path, struct trail *trail)
{
    if (*path != '/' || trail_follow(trail, path) < 0 || trail_tainted_link(trail, scene->places))
        return false;
    trail_plan_links(trail, scene->plan);
    return true;
}

static void show_in(const struct scene *scene, const char *folder, const char *name)
{
    cleanup_free char *path = path_join(folder, name);
    cleanup_trail struct trail trail = { 0 };
    if (follow(scene, path, &trail))
        show(scene, trail.real);
}

/* Returns whether the installation around a folder of programs is shown whole. */
static bool show_prefix(const struct scene *scene, const char *programs)
{
    cleanup_free char *prefix = path_parent(programs);
    if (!is_one_of(path_base(programs), program_folders) ||
        path_within(scene->places->home, prefix))
        return false;
    for (const char *const *mark = prefix_marks; *mark; mark++)
        if (exists_in(prefix, *mark) && show(scene, prefix))
            return true;
    for (const char *const *part = prefix_parts; *part; part++)
        show_in(scene, prefix, *part);
    return false;
}

static void show_interpreter(const struct scene *scene, const char *path, int depth)
{
    char line[SHEBANG_MAX] = "";
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, path);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !starts_with(line, "#!"))
        return;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (!starts_with(interpreter, "/bin/") && !starts_with(interpreter, "/usr/bin/"))
        show_program(scene, interpreter, depth + 1);
}

static void show_each_program(const struct scene *scene, const char *folder, int depth)
{
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *path = path_join(folder, entry->d_name);
        if (entry->d_type == DT_LNK)
            show_program(scene, path, depth);
        else if (entry->d_type == DT_REG)
            show_interpreter(scene, path, depth);
    }
}

static void show_folder(const struct scene *scene, const char *folder, int depth)
{
    if (trail_is_shown(scene->plan, folder) || is_too_wide(scene->places, folder) ||
        taint_at(scene->places, folder))
        return;
    const char *in_home = path_below(folder, scene->places->home);
    for (size_t i = 0; in_home && i < ARRAY_SIZE(managers); i++)
        if (path_within(in_home, managers[i].within))
            show_in(scene, scene->places->home, managers[i].needs);

    /* A whole installation has all it needs, but for an environment's interpreter. */
    if (!show_prefix(scene, folder)) {
        show(scene, folder);
        show_each_program(scene, folder, depth);
    } else if (exists_in(folder, "../pyvenv.cfg")) {
        cleanup_free char *python = path_join(folder, "python");
        show_program(scene, python, depth + 1);
    }
}

/* Where installers keep a program beside its own files, as opposed to the user's documents. */
static bool is_install_folder(const struct places *places, const char *folder)
{
    const char *in_home = path_below(folder, places->home);
    return in_home && (starts_with(in_home, ".local/share/") ||
                       starts_with(in_home, ".local/lib/") || starts_with(in_home, ".local/opt/"));
}

static void show_program(const struct scene *scene, const char *path, int depth)
{
    cleanup_trail struct trail trail = { 0 };
    struct stat status;
    if (depth > MAX_DEPTH || !follow(scene, path, &trail) ||
        trail_is_shown(scene->plan, trail.real) || stat(trail.real, &status) < 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & 0111) || taint_at(scene->places, trail.real))
        return;

    cleanup_free char *folder = path_parent(trail.real);
    char *modules = strstr(folder, "/node_modules/");
    if (modules)
        modules[strlen("/node_modules")] = '\0';
    if (is_one_of(path_base(folder), program_folders))
        show_folder(scene, folder, depth + 1);
    else if (modules || is_install_folder(scene->places, folder))
        show(scene, folder);
    show(scene, trail.real);
    show_interpreter(scene, trail.real, depth);
}

void view_show_program(struct cell_plan *plan, const struct places *places, const char *path)
{
    show_program(&(struct scene){ plan, places }, path, 0);
}

void toolchains_show(struct cell_plan *plan, const struct places *places)
{
    static const char *const homes[] = { "JAVA_HOME", "GOROOT", "RUSTUP_HOME", "DOTNET_ROOT" };
    const struct scene scene = { plan, places };
    for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
        const char *folder = getenv(homes[i]);
        if (folder)
            show_in(&scene, folder, "");
    }
    const char *search = getenv("PATH");
    cleanup_strv struct strv entries = { 0 };
    strv_split(&entries, search ? search : "", ':');
    for (size_t i = 0; i < entries.count; i++) {
        cleanup_trail struct trail trail = { 0 };
        if (follow(&scene, entries.items[i], &trail))
            show_folder(&scene, trail.real, 0);
    }
}
