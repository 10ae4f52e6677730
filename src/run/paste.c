/* Hands an agent the one image or file that the user pastes or drops into the
 * terminal. Only keys from the user's terminal lead here: the cell has no way
 * to ask for either. */
#include "run/paste.h"

#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cell/pasted.h"
#include "cell/target.h"
#include "cell/view.h"
#include "policy/policy.h"
#include "record/record.h"
#include "run/terminal.h"
#include "run/tier.h"

enum { MAX_PASTES = 256, IMAGE_MAX = 64 << 20, CLIPBOARD_TIMEOUT_MS = 3000 };

struct run_paste {
    struct strv shown; /* paths in the cell */
};

static const struct {
    const char *variable; /* set in a session that the tool serves */
    const char *argv[7];
} clipboard_tools[] = {
    { "WAYLAND_DISPLAY", { "wl-paste", "--no-newline", "--type", "image/png" } },
    { "DISPLAY", { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" } },
};

/* Returns the kind of image, or NULL: text in the clipboard is never passed on.
 */
static const char *read_clipboard(const struct run *run, struct buf *image)
{
    cleanup_strv struct strv environment = { 0 };
    spawn_environment(&run->places, &environment);
    for (size_t i = 0; i < ARRAY_SIZE(clipboard_tools); i++) {
        struct error unused;
        const char *const *argv = clipboard_tools[i].argv;
        cleanup_free char *program =
            getenv(clipboard_tools[i].variable) ? spawn_find(&run->places, argv[0], &unused) : NULL;
        const struct spawn tool = { .path = program,
                                    .argv = argv,
                                    .own_session = true,
                                    .envp = (const char *const *)environment.items };
        buf_reset(image);
        if (program && spawn_capture(&tool, NULL, image, CLIPBOARD_TIMEOUT_MS, &unused) == 0)
            return pasted_image_kind(buf_cursor(image));
    }
    return NULL;
}

static int show(struct run *run, const char *source, const char *target, struct error *err)
{
    if (run->paste->shown.count == MAX_PASTES)
        return error_set(err, 0, "a run takes at most %d pasted files", MAX_PASTES);
    if (run_cell_bind(run, source, target, err) < 0)
        return -1;
    strv_add(&run->paste->shown, target);
    run_record(run, &(struct record_event){ .kind = RECORD_FILE,
                                            .decision = RECORD_ALLOW,
                                            .target = target,
                                            .rule = "pasted by the user" });
    return 0;
}

/* Each agent attaches an image whose path is pasted, whereas each reads the
 * clipboard its own way. The mount keeps the image once its name on the host is
 * gone. */
static bool paste_image(struct run *run, struct buf *to_cell)
{
    cleanup_buf struct buf image = BUF_INIT(IMAGE_MAX);
    const char *kind = read_clipboard(run, &image);
    if (!kind)
        return false;
    cleanup_free char *source = path_join(record_path(run->record), "pasted-image");
    cleanup_free char *target =
        xasprintf(INSIDE_DIR "/pasted/%zu.%s", run->paste->shown.count + 1, kind);
    struct error err;
    int result = fs_replace(AT_FDCWD, source, image.data, image.length, 0400) < 0
                     ? error_set(&err, errno, "cannot keep the image")
                     : show(run, source, target, &err);
    unlink(source);
    if (result < 0)
        error_print(&err);
    else
        buf_printf(to_cell, "\033[200~%s\033[201~", target);
    return result == 0;
}

/* The cell can write the clipboard, and so choose what the user pastes next. */
static int check_drop(struct run *run, const char *real, struct error *err)
{
    uint8_t start[16] = { 0 };
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, real);
    if (fd < 0 || read(fd, start, sizeof start) < 0)
        return error_set(err, errno, "cannot read it");
    if (run_tier_check_grant(run, "files.read", err) < 0 ||
        policy_grant_check(run->policy, &(struct policy_grant){ GRANT_READ, real }, LAYER_GRANT,
                           err) < 0)
        return -1;
    if (pasted_image_kind(cursor_of(start, sizeof start)))
        return 0;
    if (strstr(real, "/.") || starts_with(path_base(real), ".env"))
        error_set(err, 0, "it has a hidden name, as keys and settings do");
    else if (run_terminal_clipboard_writes(run))
        error_set(err, 0,
                  "the cell has written to your clipboard, and may have put that "
                  "path there");
    else
        return 0;
    cleanup_free char *word = text_shell_word(real);
    return error_hint(err, "if you mean it, in another terminal: riegel grant --read %s", word);
}

static void drop_file(struct run *run, const char *spelling)
{
    cleanup_free char *path = path_clean("/", spelling);
    cleanup_trail struct trail trail = { 0 };
    struct error err;
    struct stat status;
    /* Any other path is just text, or is the cell's to read already. */
    if (view_check_grant(&run->places, path, &trail, &err) < 0 || lstat(trail.real, &status) < 0 ||
        !S_ISREG(status.st_mode) || !target_is_own(&run->plan, path) ||
        !target_is_own(&run->plan, trail.real) || trail_is_shown(&run->plan, trail.real) ||
        strv_contains(&run->paste->shown, path))
        return;
    if (check_drop(run, trail.real, &err) < 0 || show(run, trail.real, path, &err) < 0) {
        error_wrap(&err, "'%s' stays outside the cell", path);
        error_print(&err);
    }
}

static void on_keys(struct run *run, struct cursor typed, struct buf *to_cell)
{
    if (pasted_is_paste_key(typed) && paste_image(run, to_cell))
        return;
    cleanup_free char *path = pasted_path(typed);
    if (path)
        drop_file(run, path);
    buf_put(to_cell, typed.at, typed.left);
}

/* In a shell or an editor, Ctrl-V and a pasted path mean other things. */
static int prepare(struct run *run, struct error *err)
{
    (void)err;
    if (run->agent && run_terminal_exists(run)) {
        run->paste = xcalloc(1, sizeof *run->paste);
        run_terminal_on_keys(run, on_keys);
    }
    return 0;
}

static void finish(struct run *run)
{
    cleanup_free struct run_paste *paste = take_ptr(&run->paste);
    if (paste)
        strv_free(&paste->shown);
}

const struct run_part paste_part = { .prepare = prepare, .finish = finish };
