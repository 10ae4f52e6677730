/* Has gitleaks look at copies of the files. Of its report only file, line and rule are read. */
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/checkup.h"

enum { MAX_BYTES = 256 << 20, MAX_COPIES = 50000, MAX_REPORT = 64 << 20, TIMEOUT_MS = 300000 };

void gitleaks_open(struct gitleaks *gitleaks, struct checkup *checkup)
{
    struct error missing;
    *gitleaks = (struct gitleaks){ checkup, spawn_find(checkup->places, "gitleaks", &missing),
                                   .scratch.places = checkup->places };
}

void gitleaks_close(struct gitleaks *gitleaks)
{
    free(gitleaks->program);
    host_git_close(&gitleaks->scratch);
    strv_free(&gitleaks->paths);
    strv_free(&gitleaks->blobs);
}

void gitleaks_add(struct gitleaks *gitleaks, const struct checkup_file *file, struct cursor text)
{
    if (!gitleaks->program || !text.left)
        return;
    gitleaks->bytes += text.left;
    if (gitleaks->bytes > MAX_BYTES || gitleaks->paths.count == MAX_COPIES) {
        checkup_skip(gitleaks->checkup, "with gitleaks, files after the first 50,000 or 256 MiB");
        return;
    }
    /* The number keeps a copy from passing for gitleaks' own files; some rules need the ending. */
    cleanup_free char *name =
        xasprintf("tree/%zu-%.200s", gitleaks->paths.count, path_base(file->path));
    cleanup_buf struct buf bytes = BUF_INIT(CHECKUP_MAX_FILE_BYTES);
    struct error err;
    buf_put(&bytes, text.at, text.left);
    if (host_git_put(&gitleaks->scratch, name, -1, &bytes, &err) < 0) {
        checkup_skip(gitleaks->checkup, "with gitleaks, some files: %s", err.message);
        return;
    }
    strv_add(&gitleaks->paths, file->path);
    strv_add(&gitleaks->blobs, file->blob ? file->blob : "");
}

static void take_leak(struct gitleaks *gitleaks, const json_t *leak)
{
    const char *name = json_string_value(json_object_get(leak, "File"));
    const char *rule = json_string_value(json_object_get(leak, "RuleID"));
    char *end = NULL;
    size_t index = name ? strtoul(path_base(name), &end, 10) : SIZE_MAX;
    if (index >= gitleaks->paths.count || *end != '-') {
        checkup_skip(gitleaks->checkup, "entries of gitleaks' report that name no known file");
        return;
    }
    const char *blob = gitleaks->blobs.items[index];
    const struct checkup_file file = { gitleaks->paths.items[index], *blob ? blob : NULL };
    cleanup_free char *what = xasprintf("a secret (gitleaks: %.60s)", rule ? rule : "no rule");
    checkup_add_secret(gitleaks->checkup, &file,
                       (unsigned)json_integer_value(json_object_get(leak, "StartLine")), what);
}

int gitleaks_run(struct gitleaks *gitleaks, struct error *err)
{
    if (!gitleaks->paths.count)
        return 0;
    cleanup_free char *tree = path_join(gitleaks->scratch.path, "tree");
    cleanup_buf struct buf output = BUF_INIT(MAX_REPORT);
    const struct spawn spawn = {
        .path = gitleaks->program,
        .argv =
            GIT_WORDS("gitleaks", "detect", "--no-git", "--source", ".", "--redact", "--exit-code",
                      "0", "--report-format", "json", "--report-path", "../report.json"),
        .cwd = tree,
    };
    int status = spawn_capture(&spawn, NULL, &output, TIMEOUT_MS, err);
    if (status != 0)
        return status < 0 ? -1 : error_set(err, 0, "it exited with %d", status);
    buf_reset(&output);
    if (fs_read(gitleaks->scratch.fd, "report.json", &output) < 0)
        return error_set(err, errno, "cannot read its report");
    cleanup_json json_t *leaks = json_loadb(buf_text(&output), output.length, 0, NULL);
    if (!json_is_array(leaks))
        return error_set(err, 0, "its report is not a JSON list");
    for (size_t i = 0; i < json_array_size(leaks); i++)
        take_leak(gitleaks, json_array_get(leaks, i));
    return 0;
}
