/* Finds a preset by name. */
#include "policy/presets/presets.h"

#include "base/embedded.h"
#include "base/jsonc.h"
#include "base/text.h"

#define FOLDER "network/"
#define ENDING ".json"

void preset_list(struct strv *names)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (starts_with(file->name, FOLDER) && ends_with(file->name, ENDING))
            strv_push(names, xstrndup(file->name + strlen(FOLDER),
                                      strlen(file->name) - strlen(FOLDER ENDING)));
}

json_t *preset_find(const char *name, const struct preset_request *request, struct error *err)
{
    (void)request;
    cleanup_free char *file_name = xasprintf(FOLDER "%s" ENDING, name);
    const struct embedded_file *file = embedded_find(file_name);
    if (file)
        return jsonc_parse(file_name, cursor_of(file->text, file->length), 0, err);
    error_set(err, 0, "unknown preset '%.80s'", name);
    err->code = ENOENT;
    return NULL;
}
