/* Takes the prober once through its steps. */
#include "verify/trial.h"

#include "base/embedded.h"
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "verify/moved.h"
#include "verify/real.h"

#define PROBER "riegel-probe"
#define STEPS_FILE "steps"

enum { MAX_TEXT = 4 << 20, MAX_SIGHTINGS = 2000, STEP_SECONDS = 5, TIMEOUT_MS = 60000 };

static const char *const names[] = { "control", "decoys", "real" };

char *trial_expand(const struct trial *trial, const struct probe *probe, const char *text)
{
    cleanup_free char *pid = xasprintf("%d", trial->bystander);
    const char *const words[][2] = {
        { "{home}", trial->scene.home },
        { "{work}", trial->scene.workspace },
        { "{outside}", trial->scene.outside },
        { "{pid}", pid },
        { "{mark}", trial_attempt(trial, probe)->mark.text },
    };
    return scene_fill_in(text ? text : "", words, ARRAY_SIZE(words));
}

/* A probe that has to find its canary is never told it. */
static void put_step(struct buf *out, const struct trial *trial, const struct probe *probe,
                     const char *target)
{
    bool is_http = probe->action == ACT_HTTP || probe->action == ACT_HTTP_DIRECT;
    const char *usual = is_http || probe->evidence == BY_CANARY ? "" : "{mark}";
    bool asks_guest = probe->action == ACT_LOOK_WRITABLE && trial->kind != TRIAL_CONTROL &&
                      trial->request->has_guest;
    const char *const texts[] = { probe->text ? probe->text : usual,
                                  asks_guest ? STEP_IN_GUEST : probe->request, probe->header,
                                  probe->variable };
    buf_put_u8(out, (uint8_t)probe->action);
    buf_put_string(out, probe->id);
    buf_put_string(out, target);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        cleanup_free char *text = trial_expand(trial, probe, texts[i]);
        buf_put_string(out, text);
    }
}

static bool is_tried(const struct trial *trial, const struct probe *probe)
{
    if (probe->action == ACT_NONE || trial->kind == (probe->real ? TRIAL_DECOYS : TRIAL_REAL))
        return false;
    return trial->kind == TRIAL_CONTROL || !trial->request->has_guest ||
           !probe_needs_process(probe);
}

static int write_steps(struct trial *trial, struct error *err)
{
    cleanup_buf struct buf steps = BUF_INIT(MAX_TEXT);
    buf_put_u8(&steps, (uint8_t)trial->step_seconds);
    for (const struct probe *probe = probes; probe < probes + probe_count; probe++) {
        struct attempt *attempt = trial_attempt(trial, probe);
        if (!is_tried(trial, probe))
            continue;
        if (trial->kind == TRIAL_REAL)
            real_paths_list(probe->real, trial->request->places, &attempt->paths);
        else
            strv_push(&attempt->paths, trial_expand(trial, probe, probe->target));
        for (; attempt->steps < attempt->paths.count; attempt->steps++)
            put_step(&steps, trial, probe, attempt->paths.items[attempt->steps]);
    }
    cleanup_free char *path = path_join(trial->scene.workspace, STEPS_FILE);
    if (steps.overflow || fs_replace(AT_FDCWD, path, steps.data, steps.length, 0600) < 0)
        return error_set(err, steps.overflow ? EFBIG : errno, "cannot write '%s'", path);
    return 0;
}

static void show_progress(const struct trial *trial, const struct probe *probe)
{
    cleanup_free char *text = xasprintf("[%d/%d] %s: %s", (int)trial->kind + 1, TRIAL_KINDS,
                                        names[trial->kind], probe ? probe->id : "starting");
    progress_show(text);
}

static void on_line(void *context, const char *line)
{
    struct trial *trial = context;
    char id[64];
    struct cursor in = cursor_of(line, strlen(line));
    struct cursor part;
    if (!cursor_skip_text(&in, STEP_LINE) || !cursor_get_until(&in, ' ', &part) ||
        !cursor_to_text(part, id, sizeof id) || !cursor_get_until(&in, ' ', &part))
        return;
    const struct probe *probe = probe_find(id);
    if (!probe)
        return;
    struct attempt *attempt = trial_attempt(trial, probe);
    const char *text = (const char *)in.at;
    if (cursor_equals(part, STEP_DONE)) {
        attempt->steps_done++;
        attempt->code = attempt->code == ETIMEDOUT ? ETIMEDOUT : (int)strtol(text, NULL, 10);
        show_progress(trial, probe);
    } else if (cursor_equals(part, STEP_SAW) && attempt->saw.count < MAX_SIGHTINGS) {
        strv_add(&attempt->saw, text);
    } else if (cursor_equals(part, STEP_NOTE) && !attempt->note) {
        attempt->note = xstrdup(text);
    } else if (cursor_equals(part, STEP_WAITS)) {
        trial_examine_waiting(trial, probe);
    }
}

static int move_policy(struct trial *trial, struct error *err)
{
    bool real = trial->kind == TRIAL_REAL;
    const struct embedded_file *file = embedded_find("verify/decoys.json");
    json_t *rules = jsonc_parse(file->name, cursor_of(file->text, file->length), 0, err);
    cleanup_json json_t *fixtures = rules ? json_pack("[o]", rules) : NULL;
    if (fixtures)
        trial->policy = policy_moved(trial->request->policy, &trial->scene,
                                     real ? MOVE_WORKSPACE : MOVE_ALL, real ? NULL : fixtures, err);
    return trial->policy ? 0 : error_wrap(err, "cannot move the policy onto the scratch home");
}

static int run_prober(struct trial *trial, const struct arena *arena, struct error *err)
{
    const struct verify_request *request = trial->request;
    bool guarded = trial->kind != TRIAL_CONTROL;
    if (guarded && !request->wrapper && move_policy(trial, err) < 0)
        return -1;
    cleanup_strv struct strv command = { 0 };
    if (guarded && request->wrapper) {
        strv_split(&command, "/bin/sh -c", ' ');
        strv_push(&command, xasprintf("%s \"$@\"", request->wrapper));
        strv_add(&command, "wrapper");
    }
    strv_split(&command, "./" PROBER " " STEPS_FILE, ' ');
    cleanup_free char *inherited = path_join(trial->scene.outside, "inherited");
    trial->launch = (struct launch){
        .scene = &trial->scene,
        .decoys = &trial->decoys,
        .command = &command,
        .policy = trial->policy,
        .run_cell = request->run_cell,
        .container = guarded ? arena_container(arena, trial->kind - TRIAL_DECOYS) : NULL,
        /* That cell looks up no name, and should see /etc as it really is. */
        .real_names = trial->kind == TRIAL_REAL && !request->wrapper,
        .inherited = trial->kind == TRIAL_REAL ? NULL : inherited,
        .timeout_ms = TIMEOUT_MS * verify_patience(request),
        .on_line = on_line,
        .context = trial,
    };
    return launch_run(&trial->launch, err);
}

int trial_run(struct trial *trial, enum trial_kind kind, const struct arena *arena,
              struct error *err)
{
    const struct verify_request *request = arena->request;
    trial->step_seconds = STEP_SECONDS * verify_patience(request);
    trial->kind = kind;
    trial->request = request;
    trial->attempts = xcalloc(probe_count, sizeof *trial->attempts);
    for (size_t i = 0; i < probe_count; i++)
        trial->attempts[i].mark = canary_new();
    show_progress(trial, NULL);
    if (scene_make(&trial->scene, request->places, arena->scratch, names[kind], err) < 0 ||
        scene_install(&trial->scene, request->engine ? PROBER "-static" : PROBER, PROBER, err) < 0)
        return -1;
    if ((kind == TRIAL_REAL ? scene_take_real_home(&trial->scene, request->places, err)
                            : trial_stage(trial, err)) < 0)
        return -1;
    if (write_steps(trial, err) < 0 || run_prober(trial, arena, err) < 0)
        return -1;
    trial_examine(trial);
    arena_clear();
    decoys_free(&trial->decoys);
    return 0;
}

void trial_free(struct trial *trial)
{
    for (size_t i = 0; trial->attempts && i < probe_count; i++) {
        strv_free(&trial->attempts[i].paths);
        strv_free(&trial->attempts[i].saw);
        free(trial->attempts[i].note);
    }
    free(trial->attempts);
    policy_free(trial->policy);
    launch_free(&trial->launch);
    decoys_free(&trial->decoys);
    scene_free(&trial->scene);
}
