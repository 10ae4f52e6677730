/* The part of a run that gives the cell's tools the settings which presets wrote for them. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"
#include "preset/remote.h"
#include "run/credentials.h"
#include "run/run.h"

enum { SUPPLY_MAX_BYTES = 1 << 20 };

/* A line that needs a credential which the run does not have is left out. */
static void put_line(struct run *run, const char *line, struct buf *out)
{
    const char *open = strstr(line, "{{");
    const char *close = open ? strstr(open, "}}") : NULL;
    cleanup_free char *name = close ? xstrndup(open + 2, (size_t)(close - open) - 2) : NULL;
    const char *placeholder = name ? run_credential_placeholder(run, name) : NULL;
    if (placeholder)
        buf_printf(out, "%.*s%s%s\n", (int)(open - line), line, placeholder, close + 2);
    else if (!name && *line)
        buf_printf(out, "%s\n", line);
}

static const char *path_of(const struct policy_rule *supply)
{
    return strchr(supply->text, ':') + 1;
}

/* Several presets may write to one file. */
static void gather(struct run *run, const char *path, struct buf *out)
{
    POLICY_FOREACH (supply, &run->policy->supplies) {
        cleanup_strv struct strv lines = { 0 };
        if (streq(path_of(supply), path))
            strv_split(&lines, supply->value, '\n');
        for (size_t i = 0; i < lines.count; i++)
            put_line(run, lines.items[i], out);
    }
}

/* The cell may have put anything in the way, which must not keep later runs from starting. */
static void write_to_home(const struct run *run, const char *path, const struct buf *content)
{
    cleanup_free char *folder = path_parent(path);
    cleanup_fd int folder_fd = fs_make_dirs(run->home_fd, folder, 0700);
    if (folder_fd < 0 ||
        fs_replace(folder_fd, path_base(path), content->data, content->length, 0600) < 0)
        say_as("riegel: warning", "cannot write ~/%s in the cell: %s", path, strerror(errno));
}

static int prepare(struct run *run, struct error *err)
{
    cleanup_strv struct strv done = { 0 };
    POLICY_FOREACH (supply, &run->policy->supplies) {
        const char *path = path_of(supply);
        if (strv_contains(&done, path))
            continue;
        strv_add(&done, path);
        cleanup_buf struct buf content = BUF_INIT(SUPPLY_MAX_BYTES);
        gather(run, path, &content);
        if (starts_with(path, "~/"))
            write_to_home(run, path + 2, &content);
        else
            cell_plan_file(&run->plan, path, content.data, content.length, 0);
    }
    return remote_note(&run->places, err);
}

const struct run_part presets_part = { .prepare = prepare };
