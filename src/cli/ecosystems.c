/* Tells from a project's files which package registries it uses. */
#include "cli/ecosystems.h"

#include "base/fs.h"
#include "base/text.h"

enum { MAX_SUBFOLDERS = 500 };

static const struct {
    const char *file, *preset;
} signs[] = {
    { "package.json", "npm" },
    { "pyproject.toml", "pypi" },
    { "requirements.txt", "pypi" },
    { "setup.py", "pypi" },
    { "Pipfile", "pypi" },
    { "Cargo.toml", "cargo" },
    { "go.mod", "go" },
    { "pom.xml", "maven" },
    { "build.gradle", "maven" },
    { "build.gradle.kts", "maven" },
};

static void look_in(int folder_fd, struct strv *presets)
{
    for (size_t i = 0; folder_fd >= 0 && i < ARRAY_SIZE(signs); i++)
        if (!strv_contains(presets, signs[i].preset) &&
            faccessat(folder_fd, signs[i].file, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            strv_add(presets, signs[i].preset);
}

void ecosystems_detect(const char *workspace, struct strv *presets)
{
    cleanup_dir DIR *top = fs_open_dir(AT_FDCWD, workspace);
    if (!top)
        return;
    look_in(dirfd(top), presets);
    int left = MAX_SUBFOLDERS;
    for (const struct dirent *entry; left && (entry = fs_next_entry(top));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.' ||
            streq(entry->d_name, "node_modules"))
            continue;
        cleanup_fd int fd = fs_open(dirfd(top), entry->d_name, O_PATH | O_DIRECTORY, 0);
        look_in(fd, presets);
        left--;
    }
}
