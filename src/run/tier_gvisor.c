/* The gvisor tier: the command runs on gVisor's kernel, whose file server sees the cell's tree. */
#include "run/tier.h"

#include "base/jsonc.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cell/engine.h"
#include "cell/preload.h"
#include "run/guest.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>

#define BUNDLE INSIDE_DIR "/gvisor"
#define RUNSC BUNDLE "/runsc"

/* Each default that matters is spelled out, since it differs between versions. */
static const char *const engine_words[] = {
    RUNSC,
    "--rootless",
    "--ignore-cgroups",
    "--root=" ENGINE_DIR "/state",
    "--log=/dev/stderr",
    "--network=none",
    "--host-uds=none",
    "--host-fifo=none",
    "--overlay2=none",
    "--file-access=shared",
    "--file-access-mounts=exclusive",
    "run",
    "--bundle=" BUNDLE,
    "riegel",
};

/* The guest may keep what it has learnt about these. Any other name it looks up anew each time,
 * because the host, another run or a grant can change it. */
static const char *const steady_folders[] = { "/usr", "/etc" };

static char *find_runsc(const struct places *places, struct error *err)
{
    cleanup_free char *found = spawn_find(places, "runsc", err);
    char *real = found ? realpath(found, NULL) : NULL;
    if (!real) {
        error_set(err, 0, "the gvisor tier needs 'runsc', which is not on PATH");
        error_hint(err, "sudo apt install runsc");
    }
    return real;
}

static bool is_static(const char *program)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    cleanup_fd int fd = open(program, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment ||
        lseek(fd, (off_t)header.e_phoff, SEEK_SET) < 0)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (read(fd, &segment, sizeof segment) != sizeof segment || segment.p_type == PT_INTERP)
            return false;
    return true;
}

static bool is_steady(const struct cell_plan *plan, const char *folder)
{
    const struct cell_mount *holder = cell_plan_covering(plan, folder);
    for (size_t i = 0; i < plan->mount_count; i++)
        if ((plan->mounts[i].flags & CELL_WRITABLE) && path_within(plan->mounts[i].target, folder))
            return false;
    return holder && streq(holder->target, folder);
}

static json_t *list_mounts(const struct cell_plan *plan)
{
    json_t *mounts = json_pack("[{ss ss ss s[s]}]", "destination", "/dev/shm", "type", "tmpfs",
                               "source", "tmpfs", "options", "mode=1777");
    for (size_t i = 0; i < ARRAY_SIZE(steady_folders); i++)
        if (is_steady(plan, steady_folders[i]))
            json_array_append_new(mounts,
                                  json_pack("{ss ss ss+ s[ss]}", "destination", steady_folders[i],
                                            "type", "bind", "source", ENGINE_GUEST_ROOT,
                                            steady_folders[i], "options", "rbind", "ro"));
    return mounts;
}

/* The guest's first process sets an address, and maps the command's user onto its own. */
static int add_specification(struct cell_plan *plan, struct error *err)
{
    char name[HOST_NAME_MAX + 1] = "";
    if (gethostname(name, sizeof name - 1) < 0)
        name[0] = '\0';
    cleanup_json json_t *held = json_pack("[ss]", "CAP_NET_ADMIN", "CAP_SETFCAP");
    cleanup_json json_t *whole =
        json_pack("{ss s{ss} so* so s{ss s[sssss] s{sO sO sO}}}", "ociVersion", "1.0.0", "root",
                  "path", ENGINE_GUEST_ROOT, "hostname", json_string(name), "mounts",
                  list_mounts(plan), "process", "cwd", "/", "args", INSIDE_GUEST, "init", "0", "1",
                  "gvisor", "capabilities", "bounding", held, "effective", held, "permitted", held);
    cleanup_free char *text = json_dumps(whole, JSON_COMPACT);
    if (!text)
        return error_set(err, 0, "cannot describe the guest to runsc");
    cell_plan_file(plan, BUNDLE "/config.json", text, strlen(text), 0);
    return 0;
}

static int check_mounts(const struct cell_plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->mount_count; i++) {
        const char *target = plan->mounts[i].target;
        if (starts_with(target, "/dev/shm/")) {
            error_set(err, 0, "the gvisor tier cannot show '%s': its guest has its own /dev",
                      target);
            return error_hint(err, "move it out of /dev/shm, or choose another tier");
        }
    }
    return 0;
}

static int begin(struct run *run, struct error *err)
{
    run->tier_state = find_runsc(&run->places, err);
    if (!run->tier_state)
        return -1;
    /* runsc starts among the image's files, outside the guest: no loader of the image may run. */
    if (run->policy->image && !is_static(run->tier_state)) {
        error_set(err, 0, "with an image runsc must be a static program, and '%s' is not",
                  (const char *)run->tier_state);
        return error_hint(err, "install gVisor's own build of runsc, or leave the image out");
    }
    return 0;
}

static int prepare(struct run *run, struct error *err)
{
    struct cell_plan *plan = &run->plan;
    struct guest_ends ends;
    if (check_mounts(plan, err) < 0 || add_specification(plan, err) < 0 ||
        preload_add(plan, "riegel-gvisor.so", run->image != NULL, err) < 0 ||
        run_guest_beside(run, &ends, err) < 0)
        return -1;
    cell_plan_attach(plan, ENGINE_STREAM, ends.stream_fd);
    cell_plan_attach(plan, ENGINE_LOG, ends.log_fd);
    cell_plan_add(plan, CELL_BIND, RUNSC, run->tier_state, 0)->reason = "the tier's engine";
    cell_plan_add(plan, CELL_FOLDER, ENGINE_DIR, NULL, 0);
    /* runsc covers an empty /tmp with one of its own, where no later grant would show. */
    cell_plan_add(plan, CELL_FOLDER, "/tmp/.riegel", NULL, 0);
    for (size_t i = 0; i < ARRAY_SIZE(engine_words); i++)
        strv_add(&plan->engine, engine_words[i]);
    return 0;
}

static void finish(struct run *run)
{
    free(take_ptr(&run->tier_state));
}

const struct tier gvisor_tier = {
    .image = TIER_MAY_HAVE_IMAGE,
    .has_guest = true,
    .stages = true,
    .check = find_runsc,
    .part = { .begin = begin, .prepare = prepare, .finish = finish },
};
