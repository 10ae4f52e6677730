/* Reads which image a project's devcontainer.json names. */
#include "tier/devcontainer.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "tier/engine.h"

enum { MAX_VARIANTS = 100 };

void devcontainer_free(struct devcontainer *found)
{
    free(found->file);
    free(found->image);
    free(found->recipe);
    free(found->context);
}

static bool is_printable(const char *text)
{
    cleanup_free char *escaped = text_escape(text);
    return streq(escaped, text);
}

static void list_candidates(const char *workspace, struct strv *paths)
{
    cleanup_free char *folder = path_join(workspace, ".devcontainer");
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    cleanup_strv struct strv variants = { 0 };
    for (const struct dirent *entry;
         dir && variants.count < MAX_VARIANTS && (entry = fs_next_entry(dir));)
        if (entry->d_type == DT_DIR && is_printable(entry->d_name))
            strv_add(&variants, entry->d_name);
    strv_sort(&variants);
    strv_push(paths, path_join(folder, "devcontainer.json"));
    strv_push(paths, path_join(workspace, ".devcontainer.json"));
    for (size_t i = 0; i < variants.count; i++)
        strv_push(paths, xasprintf("%s/%s/devcontainer.json", folder, variants.items[i]));
}

/* A build can read all of its context, so one outside the project is never suggested. */
static char *path_in_project(const char *workspace, const char *file, const char *text)
{
    cleanup_free char *folder = path_parent(file);
    cleanup_free char *path = path_clean(folder, text);
    cleanup_free char *real = places_resolve(path);
    return path_within(real, workspace) && is_printable(real) ? take_ptr(&real) : NULL;
}

/* Older files have the keys of "build" at the top, one of them spelled otherwise. */
static const char *build_setting(const json_t *root, const char *key, const char *old_key)
{
    const char *value = json_string_value(json_object_get(json_object_get(root, "build"), key));
    return value ? value : json_string_value(json_object_get(root, old_key));
}

static int take_settings(struct devcontainer *found, const char *workspace, const json_t *root,
                         struct error *err)
{
    const char *image = json_string_value(json_object_get(root, "image"));
    const char *recipe = build_setting(root, "dockerfile", "dockerFile");
    const char *context = build_setting(root, "context", "context");
    if (recipe) {
        found->recipe = path_in_project(workspace, found->file, recipe);
        found->context = path_in_project(workspace, found->file, context ? context : ".");
        if (!found->recipe || !found->context)
            return error_set(err, 0,
                             "'%s' builds its image from outside the workspace, or from "
                             "a path that cannot be printed",
                             found->file);
    } else if (image) {
        if (!engine_is_reference(image))
            return error_set(err, 0, "\"image\" in '%s' is not the name of an image", found->file);
        found->image = xstrdup(image);
    }
    return 0;
}

int devcontainer_read(struct devcontainer *found, const char *workspace, struct error *err)
{
    cleanup_strv struct strv paths = { 0 };
    list_candidates(workspace, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        cleanup_buf struct buf text = BUF_INIT(DEVCONTAINER_MAX_BYTES);
        if (fs_read(AT_FDCWD, paths.items[i], &text) < 0) {
            if (errno == ENOENT || errno == ENOTDIR)
                continue;
            return error_set(err, errno, "cannot read '%s'", paths.items[i]);
        }
        found->file = xstrdup(paths.items[i]);
        cleanup_json json_t *root =
            jsonc_parse(found->file, buf_cursor(&text), JSONC_ALLOW_REPEATS, err);
        return root ? take_settings(found, workspace, root, err) : -1;
    }
    return 0;
}
