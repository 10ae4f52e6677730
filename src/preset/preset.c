/* Finds a preset by name. */
#include "preset/preset.h"

#include "base/embedded.h"
#include "base/path.h"
#include "base/text.h"
#include "preset/draft.h"

#define ENDING ".json"

static bool is_preset(const struct embedded_file *file)
{
    return (starts_with(file->name, "network/") || starts_with(file->name, "habits/")) &&
           ends_with(file->name, ENDING);
}

static char *name_of(const struct embedded_file *file)
{
    const char *base = path_base(file->name);
    return xstrndup(base, strlen(base) - strlen(ENDING));
}

void preset_list(struct strv *names)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (is_preset(file))
            strv_push(names, name_of(file));
}

static const struct embedded_file *file_of(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++) {
        cleanup_free char *own = is_preset(file) ? name_of(file) : NULL;
        if (own && streq(own, name))
            return file;
    }
    return NULL;
}

static const struct {
    const char *name;
    preset_fitter *fit;
    bool is_registry;
} fitters[] = {
    { "npm", fit_npm, true },          { "pypi", fit_pypi, true },
    { "cargo", fit_cargo, true },      { "go", fit_go, true },
    { "maven", fit_maven, true },      { "github-pr", fit_github_pr, false },
    { "bedrock", fit_bedrock, false },
};

static void draft_free(struct draft *draft)
{
    json_decref(draft->root);
    json_decref(draft->standard);
    strv_free(&draft->read);
}

json_t *preset_find(const char *name, const struct preset_request *request, struct error *err)
{
    const struct embedded_file *file = file_of(name);
    if (!file) {
        error_set(err, 0, "unknown preset '%.80s'", name);
        return NULL;
    }
    cleanup(draft_free) struct draft draft = {
        name, request, .root = jsonc_parse(file->name, cursor_of(file->text, file->length), 0, err)
    };
    for (size_t i = 0; draft.root && i < ARRAY_SIZE(fitters); i++) {
        if (!streq(name, fitters[i].name))
            continue;
        if (fitters[i].is_registry) {
            draft.standard = json_copy(draft_object(&draft, "network.allow"));
            json_array_clear(draft_object(&draft, "network.allow"));
        }
        if (fitters[i].fit(&draft, err) < 0) {
            error_wrap(err, "preset '%s'", name);
            return NULL;
        }
    }
    return take_ptr(&draft.root);
}
