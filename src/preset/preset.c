/* Finds a preset by name. */
#include "preset/preset.h"

#include "base/embedded.h"
#include "base/text.h"
#include "preset/draft.h"

#define FOLDER "network/"
#define ENDING ".json"

void preset_list(struct strv *names)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (starts_with(file->name, FOLDER) && ends_with(file->name, ENDING))
            strv_push(names, xstrndup(file->name + strlen(FOLDER),
                                      strlen(file->name) - strlen(FOLDER ENDING)));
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
    cleanup_free char *file_name = xasprintf(FOLDER "%s" ENDING, name);
    const struct embedded_file *file = embedded_find(file_name);
    if (!file) {
        error_set(err, 0, "unknown preset '%.80s'", name);
        return NULL;
    }
    cleanup(draft_free) struct draft draft = {
        name, request, .root = jsonc_parse(file_name, cursor_of(file->text, file->length), 0, err)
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
