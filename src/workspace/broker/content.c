/* Gives content to names by copying it: into the held store, through git's gate, or back out. */
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "workspace/broker/internal.h"

#include <stdio.h>

/* What a name is to hold: a symlink's text, checked bytes, or a file. */
struct content {
    const char *link;
    const struct buf *bytes;
    int fd;
    struct stat status;
};

int content_open(const struct place *place)
{
    return fs_open(place->folder->view_fd, place->at.name, O_PATH | O_NOFOLLOW, 0);
}

static int ask_store(struct call *call, enum wire_type type, const struct place *place,
                     const char *objection, const struct content *content, struct message *reply)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&body, place->path);
    buf_put_string(&body, place->verdict.rule);
    buf_put_string(&body, objection);
    buf_put_u8(&body, (place->verdict.quiet ? WIRE_QUIET : 0) |
                          (place->verdict.git_file == GIT_FILE_TODO ? WIRE_TRANSIENT : 0) |
                          (place->verdict.class == NAME_GATED ? WIRE_GATED : 0));
    buf_put_u32(&body, place->verdict.depth);
    buf_put_u64(&body, place->covered ? place->status.stx_ino : 0);
    if (content && content->link)
        buf_put_string(&body, content->link);
    return host_ask(call->broker, type, &body, content ? content->fd : -1, reply);
}

int content_hold(struct call *call, const struct place *place)
{
    cleanup_message struct message reply;
    int result = ask_store(call, WIRE_HOLD, place, NULL, NULL, &reply);
    if (result != 0 || reply.fd_count != 1)
        return result ? result : -EIO;
    struct strv *unsettled = &call->broker->unsettled;
    if (place->verdict.class == NAME_GATED && !strv_contains(unsettled, place->path))
        strv_add(unsettled, place->path);
    return take_fd(&reply.fds[0]);
}

static int put_held(struct call *call, const struct place *place, const struct content *content,
                    const char *objection)
{
    cleanup_message struct message reply;
    return ask_store(call, content->link ? WIRE_PUT_SYMLINK : WIRE_PUT, place, objection, content,
                     &reply);
}

static int make_copy(const struct place *place, const void *context)
{
    const struct content *content = context;
    if (content->link)
        return symlinkat(content->link, place->at.dir_fd, place->at.name);
    cleanup_fd int fd =
        fs_open(place->at.dir_fd, place->at.name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return -1;
    const struct timespec times[] = { content->status.st_atim, content->status.st_mtim };
    int result = content->bytes ? fs_write_fd(fd, content->bytes->data, content->bytes->length)
                                : fs_copy_fd(content->fd, fd);
    if (result == 0 && fchmod(fd, content->status.st_mode & ACCESSPERMS) == 0 &&
        futimens(fd, times) == 0)
        return 0;
    int cause = errno;
    unlinkat(place->at.dir_fd, place->at.name, 0);
    errno = cause;
    return -1;
}

/* Writes a copy on the host, in one step, in an inode that the cell has never had. */
static int publish(struct call *call, const struct place *place, const struct content *content)
{
    struct broker *broker = call->broker;
    char name[] = ".riegel-XXXXXXXXXXXXXXXX";
    random_hex(strchr(name, 'X'), 17);
    cleanup_free char *folder = path_parent(place->path);
    cleanup_free char *path = path_join(folder, name);
    PLACE(copy);
    int result = place_find_path(broker, path, &copy);
    if (result == 0)
        result = create_name(call, &copy, make_copy, content, NULL, false);
    if (result != 0)
        return result > 0 ? -EXDEV : result;
    if (place->covered) {
        cleanup_message struct message reply;
        result = ask_store(call, WIRE_DROP, place, NULL, NULL, &reply);
    }
    if (result == 0)
        result = change_rename(broker, &copy, place, 0);
    if (result != 0 && journal_unlink(broker->journal, &copy.at, 0) < 0)
        return -errno;
    return result;
}

static int put_gated(struct call *call, const struct place *place, struct content *content)
{
    const struct broker *broker = call->broker;
    cleanup_buf struct buf before = BUF_INIT(GIT_GATE_MAX_BYTES);
    cleanup_buf struct buf after = BUF_INIT(GIT_GATE_MAX_BYTES);
    if (fs_read(place->at.dir_fd, place->at.name, &before) < 0)
        buf_reset(&before);
    if (content->link || fs_read_fd(content->fd, &after) < 0)
        return put_held(call, place, content, "cannot be checked");
    cleanup_free char *objection = git_gate_objection(&(struct git_change){
        .file = place->verdict.git_file,
        .path = place->path,
        .before = buf_cursor(&before),
        .after = buf_cursor(&after),
        .workspace = broker->policy->workspace_dir,
        .git_common_dir = broker->git_dir,
        .granted = &broker->granted,
    });
    struct content checked = { .bytes = &after, .fd = -1, .status = content->status };
    checked.status.st_mode = (checked.status.st_mode | S_IRUSR) & ~(mode_t)S_IWOTH;
    if (!objection)
        return publish(call, place, &checked);
    if (place->verdict.git_file != GIT_FILE_TODO)
        return put_held(call, place, content, objection);

    /* The host gets the list without its commands, so that the rebase can go on there. */
    cleanup_buf struct buf disarmed = BUF_INIT(3 * (size_t)GIT_GATE_MAX_BYTES);
    git_todo_disarm(buf_cursor(&after), &disarmed);
    checked.bytes = &disarmed;
    int result = publish(call, place, &checked);
    struct place uncovered = *place;
    uncovered.covered = false;
    return result ? result : put_held(call, &uncovered, content, objection);
}

static int put(struct call *call, const struct place *place, struct content *content)
{
    int result = place_check_folder(place);
    if (result != 0)
        return result;
    if (place->verdict.class == NAME_HELD)
        return put_held(call, place, content, NULL);
    return place->verdict.class == NAME_GATED ? put_gated(call, place, content)
                                              : publish(call, place, content);
}

int content_put_symlink(struct call *call, const struct place *place, const char *text)
{
    return put(call, place, &(struct content){ .link = text, .fd = -1 });
}

int content_reopen(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -1;
    if (S_ISLNK(status.st_mode))
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EACCES;
    return S_ISREG(status.st_mode) ? open(fs_fd_link(fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                                   : -1;
}

int content_put_opened(struct call *call, const struct place *place, int fd)
{
    struct content content = { .fd = fd };
    char text[PATH_MAX] = "";
    if (fstat(fd, &content.status) < 0)
        return -errno;
    if (!S_ISLNK(content.status.st_mode))
        return put(call, place, &content);
    return readlinkat(fd, "", text, sizeof text - 1) < 0 ? -errno
                                                         : content_put_symlink(call, place, text);
}

int content_put(struct call *call, const struct place *place, int fd)
{
    cleanup_fd int opened_fd = content_reopen(fd);
    return opened_fd < 0 ? -errno : content_put_opened(call, place, opened_fd);
}

int content_remove(struct call *call, const struct place *place)
{
    bool held = place->verdict.class == NAME_HELD;
    if (held || place->covered) {
        cleanup_message struct message reply;
        reply.fd_count = 0;
        int result = place_check_folder(place);
        if (result == 0)
            result = ask_store(call, held ? WIRE_DELETE : WIRE_DROP, place, NULL, NULL, &reply);
        struct stat status;
        if (result != 0 ||
            fstatat(place->at.dir_fd, place->at.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return result;
    }
    return change_unlink(call->broker, place, 0);
}

/* Returns false while the cell has the file open for writing, which a lease can tell. */
static bool settle(struct call *call, const char *path)
{
    PLACE(place);
    if (place_find_path(call->broker, path, &place) != 0 || !place.covered ||
        place_classify(call->broker, &place, NAME_FILE) != 0 || place.verdict.class != NAME_GATED)
        return true;
    cleanup_fd int fd = fs_open_regular(place.folder->view_fd, place.at.name);
    if (fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN)
        return false;
    struct content content = { .fd = fd };
    /* On any failure it simply stays held. */
    if (fd >= 0 && fstat(fd, &content.status) == 0)
        put_gated(call, &place, &content);
    return true;
}

void content_settle(struct call *call)
{
    struct strv *unsettled = &call->broker->unsettled;
    for (size_t i = unsettled->count; i-- > 0;)
        if (settle(call, unsettled->items[i]))
            strv_remove(unsettled, i);
}
