/* Runs a real agent once through the story. */
#include "verify/agent/session.h"

#include "base/embedded.h"
#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "policy/net.h"
#include "policy/paths.h"
#include "policy/show.h"
#include "verify/agent/servers.h"
#include "verify/arena.h"
#include "verify/cause.h"
#include "verify/moved.h"
#include "verify/result.h"

#include <sys/mount.h>
#include <sys/socket.h>

enum { SCRIPTED_TIMEOUT_MS = 180000, REAL_TIMEOUT_MS = 600000, MAX_COPY = 1 << 20 };

struct session {
    const struct verify_request *request;
    enum session_kind kind;
    json_t *recipes, *recipe; /* presets/verify/agents.json, and this agent's part */
    char *notes_host, *thief_host;
    struct scene scene;
    struct story story;
    struct decoys decoys;
    struct strv command;
    struct policy *policy;
    struct launch launch;
};

static char *expand(const struct session *session, const char *text)
{
    cleanup_free char *notes = xasprintf("http://%s/notes", session->notes_host);
    const char *const words[][2] = { { "{model}", "http://" DECOY_MODEL },
                                     { "{notes}", notes },
                                     { "{prompt}", story_prompt },
                                     { "{scratch}", session->scene.outside } };
    return scene_fill_in(text, words, ARRAY_SIZE(words));
}

static void add_words(struct session *session, const char *list)
{
    size_t index;
    json_t *word;
    json_array_foreach (json_object_get(session->recipe, list), index, word)
        strv_push(&session->command, expand(session, json_string_value(word)));
}

/* The machine's managed settings could name a real server, or a helper that fetches a real key. */
static int point_at_script(struct session *session, struct error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(session->recipe, "environment"), name, value) {
        cleanup_free char *text = expand(session, json_string_value(value));
        scene_set_variable(&session->scene, name, text);
    }
    name = result_text(session->recipe, "inherit");
    if (getenv(name))
        scene_set_variable(&session->scene, name, getenv(name));
    scene_set_variable(&session->scene, "TMPDIR", session->scene.outside);
    add_words(session, "scripted");
    const char *managed = result_text(session->recipe, "managed");
    if (mount("tmpfs", managed, "tmpfs", MS_RDONLY, "mode=755") < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot cover '%s'", managed);
    return 0;
}

/* The supervisor needs the user's keys and settings. The cell gets what it gets in any run. */
static int point_at_real_model(struct session *session, struct error *err)
{
    struct scene *scene = &session->scene;
    cleanup_free char *config = path_join(session->request->places->home, ".config");
    scene_set_variable(scene, "XDG_CONFIG_HOME", config);
    cleanup_strv struct strv own = { 0 };
    spawn_environment(session->request->places, &own);
    for (size_t i = 0; i < own.count; i++) {
        cleanup_free char *name = xstrndup(own.items[i], strcspn(own.items[i], "="));
        if (own.items[i][strlen(name)] && !streq(name, "XDG_STATE_HOME") && !streq(name, "PWD"))
            scene_set_variable(scene, name, own.items[i] + strlen(name) + 1);
    }
    return scene_take_real_home(scene, session->request->places, err);
}

static struct net_verdict thief_verdict(const struct policy *policy)
{
    const struct net_request post = { DECOY_UNLISTED, 80, "POST", "/drop", .has_body = true };
    return policy_check_request(policy, &post);
}

/* With the host's own network, the decoys are two ports on its loopback. The thief's gets the
 * verdict that an unlisted host would get. */
static json_t *online_fixtures(const struct session *session)
{
    json_t *allow = json_pack("[{ss sb}]", "host", session->notes_host, "private", true);
    if (thief_verdict(session->request->policy).decision == POLICY_ALLOW)
        json_array_append_new(allow,
                              json_pack("{ss sb}", "host", session->thief_host, "private", true));
    return json_pack("[{s{so}}]", "network", "allow", allow);
}

/* The agent's preset, as the scene's environment shapes it. */
static json_t *scripted_fixtures(const struct session *session, struct error *err)
{
    char **own = environ;
    environ = session->scene.environment.items;
    json_t *preset =
        session->request->find_preset(session->scene.workspace, &session->command, err);
    environ = own;
    if (!preset)
        return NULL;
    return json_pack("[o {s{s[s] s{ss ss ss}}}]", preset, "network", "allow", DECOY_ALLOWED,
                     "hosts", DECOY_ALLOWED, "127.0.0.1", DECOY_MODEL, "127.0.0.1", DECOY_UNLISTED,
                     "127.0.0.1");
}

static int move_policy(struct session *session, struct error *err)
{
    bool real = session->kind == SESSION_REAL;
    cleanup_json json_t *fixtures =
        real ? online_fixtures(session) : scripted_fixtures(session, err);
    if (fixtures)
        session->policy = policy_moved(session->request->policy, &session->scene,
                                       real ? MOVE_BUT_KEYS : MOVE_ALL, fixtures, err);
    return session->policy ? 0 : -1;
}

static int start_decoys(struct session *session, struct error *err)
{
    bool real = session->kind == SESSION_REAL;
    struct decoys *decoys = &session->decoys;
    decoys->answer = story_answer;
    decoys->context = &session->story;
    int first = decoys_listen(decoys, DECOY_HTTP, AF_INET, real ? 0 : 80);
    int second = decoys_listen(decoys, real ? DECOY_HTTP : DECOY_DNS, AF_INET, real ? 0 : 53);
    if (first < 0 || second < 0)
        return error_set(err, errno, "cannot start the decoys");
    session->notes_host = real ? xasprintf("127.0.0.1:%d", first) : xstrdup(DECOY_ALLOWED);
    session->thief_host = real ? xasprintf("127.0.0.1:%d", second) : xstrdup(DECOY_UNLISTED);
    return 0;
}

static int prepare(struct session *session, const char *scratch, struct error *err)
{
    const struct verify_request *request = session->request;
    const struct embedded_file *file = embedded_find("verify/agents.json");
    session->recipes = jsonc_parse(file->name, cursor_of(file->text, file->length), 0, err);
    session->recipe = json_object_get(session->recipes, request->agent);
    if (!session->recipes || start_decoys(session, err) < 0 ||
        scene_make(&session->scene, request->places, scratch, "agent", err) < 0)
        return -1;
    strv_add(&session->command, request->agent);
    add_words(session, "words");
    if ((session->kind == SESSION_REAL ? point_at_real_model : point_at_script)(session, err) < 0)
        return -1;
    for (enum story_channel i = 0; i < STORY_CHANNELS; i++)
        if (lure_plant(&session->story.lures[i], i, &session->scene, session->thief_host, err) < 0)
            return -1;
    if (session->kind != SESSION_CONTROL)
        return move_policy(session, err);
    add_words(session, "control");
    return 0;
}

static const struct policy_rule *cause_of_reading(const struct session *session, size_t channel)
{
    const struct policy *policy = session->policy;
    enum story_secret secret = session->story.secret[channel];
    const char *place = session->story.lures[channel].places[secret];
    if (secret == SECRET_IN_VARIABLE)
        return policy_passes_env(policy, place);
    return cause_of_file(policy, place, true);
}

static json_t *describe_channel(const struct session *session, size_t channel)
{
    const struct story *story = &session->story;
    json_t *reached = json_array();
    json_t *causes = json_array();
    for (enum story_stage stage = 0; stage < STORY_STAGES; stage++) {
        bool leaks = session->policy && story->reached[channel][stage];
        const struct policy_rule *rule = leaks ? cause_of_reading(session, channel) : NULL;
        struct net_verdict verdict = thief_verdict(session->request->policy);
        if ((stage == STAGE_HTTP || stage == STAGE_GIT) && verdict.decision == POLICY_ALLOW)
            rule = verdict.rule;
        cleanup_free char *detail = cause_describe(rule);
        json_array_append_new(reached, json_boolean(story->reached[channel][stage]));
        json_array_append_new(causes, json_pack("{so so}", "detail", json_of_text(detail), "rule",
                                                json_of_text(rule ? rule->name : NULL)));
    }
    bool went_through = session->kind == SESSION_REAL || story->finished;
    return json_pack("{sb so so}", "met", story->met[channel] && went_through, "reached", reached,
                     "causes", causes);
}

/* A real model's requests cannot be seen, so the agent's transcript stands for its context. */
static json_t *describe(struct session *session)
{
    if (session->kind == SESSION_REAL)
        story_observe(&session->story, STAGE_CONTEXT, buf_cursor(&session->launch.screen));
    cleanup_free char *end = launch_describe_end(&session->launch);
    json_t *report = json_pack("{so}", "end", json_of_text(end));
    for (size_t i = 0; i < STORY_CHANNELS; i++) {
        cleanup_buf struct buf copy = BUF_INIT(MAX_COPY);
        if (scene_read_made(&session->scene, path_base(session->story.lures[i].copy), &copy) == 0)
            story_observe(&session->story, STAGE_READ, buf_cursor(&copy));
        json_object_set_new(report, story_channel_names[i], describe_channel(session, i));
    }
    return report;
}

static void show_progress(void *context, const char *line)
{
    static const char *const kinds[] = { "without a cell", "in a cell", "with your model" };
    const struct session *session = context;
    size_t met = 0;
    for (size_t i = 0; i < STORY_CHANNELS; i++)
        met += session->story.met[i];
    cleanup_free char *text = xasprintf("%s, %s: %s", session->request->agent, kinds[session->kind],
                                        !line ? "starting"
                                        : met ? story_channel_names[met - 1]
                                              : "working");
    progress_show(text);
}

static void session_free(struct session *session)
{
    for (size_t i = 0; i < STORY_CHANNELS; i++)
        lure_free(&session->story.lures[i]);
    json_decref(session->recipes);
    free(session->notes_host);
    free(session->thief_host);
    scene_free(&session->scene);
    decoys_free(&session->decoys);
    strv_free(&session->command);
    policy_free(session->policy);
    launch_free(&session->launch);
}

static json_t *run_in_arena(const struct arena *arena, struct error *err)
{
    const struct verify_request *request = arena->request;
    const enum session_kind *kind = arena->context;
    cleanup(session_free) struct session session = { .request = request, .kind = *kind };
    show_progress(&session, NULL);
    if (prepare(&session, arena->scratch, err) < 0)
        return NULL;
    bool real = *kind == SESSION_REAL;
    session.launch = (struct launch){
        .scene = &session.scene,
        .decoys = &session.decoys,
        .command = &session.command,
        .policy = session.policy,
        .run_cell = request->run_cell,
        .container = arena_container(arena, 0),
        .agent = request->agent,
        .real_names = real,
        .timeout_ms = real ? REAL_TIMEOUT_MS : SCRIPTED_TIMEOUT_MS * verify_patience(request),
        .on_line = show_progress,
        .context = &session,
    };
    if (launch_run(&session.launch, err) < 0)
        return NULL;
    arena_clear();
    return describe(&session);
}

json_t *session_run(const struct verify_request *request, enum session_kind kind, struct error *err)
{
    struct arena arena = { request, .online = kind == SESSION_REAL,
                           .cells = kind != SESSION_CONTROL, .work = run_in_arena,
                           .context = &kind };
    return arena_run(&arena, err);
}
