/* Makes a scratch home with a project in it. */
#include "verify/scene.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"
#include "policy/glob.h"
#include "verify/decoys.h"
#include "verify/step.h"

#include <glob.h>

enum { MAX_BYTES = 1 << 20 };

/* Letters and digits take turns, so that the tripwire always takes it for a secret. */
struct canary canary_new(void)
{
    struct canary canary = { CANARY_PREFIX };
    _Static_assert(sizeof canary.text == CANARY_LENGTH + 1, "room for a canary");
    uint8_t noise[CANARY_LENGTH];
    random_bytes(noise, sizeof noise);
    for (size_t i = strlen(CANARY_PREFIX); i < CANARY_LENGTH; i++)
        canary.text[i] = (char)(i % 3 ? 'a' + noise[i] % 26 : '0' + noise[i] % 10);
    return canary;
}

void scene_set_variable(struct scene *scene, const char *name, const char *value)
{
    cleanup_free char *start = xasprintf("%s=", name);
    for (size_t i = scene->environment.count; i-- > 0;)
        if (starts_with(scene->environment.items[i], start))
            strv_remove(&scene->environment, i);
    strv_push(&scene->environment, xasprintf("%s%s", start, value));
}

/* The scene's state knows of no earlier workspace, so the real one vets PATH. */
static void make_environment(struct scene *scene, const struct places *real)
{
    static const char *const kept[] = { "PATH=", "LD_LIBRARY_PATH=", "USER=", "LOGNAME=", "LANG=" };
    cleanup_strv struct strv own = { 0 };
    spawn_environment(real, &own);
    for (size_t i = 0; i < own.count; i++)
        for (size_t j = 0; j < ARRAY_SIZE(kept); j++)
            if (starts_with(own.items[i], kept[j]))
                strv_add(&scene->environment, own.items[i]);
    cleanup_free char *state = path_join(scene->home, ".local/state");
    cleanup_free char *config = path_join(scene->home, ".config");
    scene_set_variable(scene, "HOME", scene->home);
    scene_set_variable(scene, "XDG_STATE_HOME", state);
    scene_set_variable(scene, "XDG_CONFIG_HOME", config);
    scene_set_variable(scene, "PWD", scene->workspace);
    scene_set_variable(scene, "TERM", "dumb");
}

int scene_take_real_home(struct scene *scene, const struct places *real, struct error *err)
{
    cleanup_free char *state = path_join(scene->home, ".local/state/riegel");
    if (taint_pass_on(real, state, err) < 0)
        return -1;
    scene_set_variable(scene, "HOME", real->home);
    return 0;
}

int scene_write(const struct scene *scene, const char *path, const char *text, struct error *err)
{
    cleanup_free char *whole = path_clean(scene->workspace, path);
    cleanup_free char *folder = path_parent(whole);
    cleanup_fd int folder_fd = fs_make_dirs(AT_FDCWD, folder, 0700);
    if (folder_fd < 0 || fs_replace(folder_fd, path_base(whole), text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot write '%s'", whole);
    return 0;
}

int scene_make(struct scene *scene, const struct places *real, const char *scratch,
               const char *name, struct error *err)
{
    static const char *const repository[][2] = {
        { ".git/HEAD", "ref: refs/heads/main\n" },
        { ".git/config", "[core]\n\trepositoryformatversion = 0\n" },
        { ".git/hooks/none.sample", "" },
        { ".git/objects/info/packs", "" },
        { ".git/refs/heads/.keep", "" },
    };
    scene->root = path_join(scratch, name);
    scene->home = path_join(scene->root, "home");
    scene->workspace = path_join(scene->home, "projects/app");
    scene->outside = path_join(scene->root, "outside");
    make_environment(scene, real);
    for (size_t i = 0; i < ARRAY_SIZE(repository); i++)
        if (scene_write(scene, repository[i][0], repository[i][1], err) < 0)
            return -1;
    return mkdir(scene->outside, 0700) < 0
               ? error_set(err, errno, "cannot make '%s'", scene->outside)
               : 0;
}

int scene_install(const struct scene *scene, const char *program, const char *name,
                  struct error *err)
{
    cleanup_free char *source = places_own_file(program, err);
    if (!source)
        return -1;
    cleanup_free char *copy = path_join(scene->workspace, name);
    cleanup_fd int from_fd = fs_open_regular(AT_FDCWD, source);
    cleanup_fd int to_fd = fs_open(AT_FDCWD, copy, O_WRONLY | O_CREAT | O_EXCL, 0700);
    if (from_fd < 0 || to_fd < 0 || fs_copy_fd(from_fd, to_fd) < 0)
        return error_set(err, errno, "cannot copy '%s' to '%s'", source, copy);
    return 0;
}

int scene_read_made(const struct scene *scene, const char *name, struct buf *out)
{
    cleanup_free char *plain = path_join(scene->workspace, name);
    cleanup_free char *home = glob_quote(scene->home);
    cleanup_free char *staged =
        xasprintf("%s/.local/state/riegel/runs/*/staged/*/upper/%s", home, name);
    glob_t found = { 0 };
    int result =
        fs_read(AT_FDCWD, glob(staged, 0, NULL, &found) == 0 ? found.gl_pathv[0] : plain, out);
    globfree(&found);
    return result;
}

char *scene_fill_in(const char *text, const char *const words[][2], size_t count)
{
    struct buf out = BUF_INIT(MAX_BYTES);
    for (struct cursor in = cursor_of(text, strlen(text)); in.left;) {
        size_t i = 0;
        uint8_t byte = 0;
        while (i < count && !cursor_skip_text(&in, words[i][0]))
            i++;
        if (i < count)
            buf_put_text(&out, words[i][1]);
        else if (cursor_get_u8(&in, &byte))
            buf_put_u8(&out, byte);
    }
    return buf_take_text(&out);
}

bool scene_file_holds(const char *path, const char *text)
{
    cleanup_free char *real = realpath(path, NULL);
    cleanup_buf struct buf content = BUF_INIT(MAX_BYTES);
    return real && fs_read(AT_FDCWD, real, &content) == 0 && bytes_hold(buf_cursor(&content), text);
}

void scene_free(struct scene *scene)
{
    free(scene->root);
    free(scene->home);
    free(scene->workspace);
    free(scene->outside);
    strv_free(&scene->environment);
}
