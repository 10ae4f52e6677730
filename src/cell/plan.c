/* Builds a cell's plan and carries it to the first process. */
#include "cell/plan.h"

#include "base/channel.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/control.h"

static void release_attachment(void *fd)
{
    close_fd(fd);
    free(fd);
}

void cell_plan_remove(struct cell_plan *plan, size_t index)
{
    struct cell_mount *mount = &plan->mounts[index];
    free(mount->target);
    free(mount->source);
    buf_free(&mount->content);
    memmove(mount, mount + 1, (--plan->mount_count - index) * sizeof *mount);
}

void cell_plan_free(struct cell_plan *plan)
{
    while (plan->mount_count)
        cell_plan_remove(plan, plan->mount_count - 1);
    free(plan->mounts);
    strv_free(&plan->argv);
    strv_free(&plan->env);
    strv_free(&plan->relay);
    strv_free(&plan->engine);
    strv_free(&plan->unwritable);
    free(plan->cwd);
    map_free_with(&plan->attachments, release_attachment);
    *plan = (struct cell_plan){ 0 };
}

struct cell_mount *cell_plan_add(struct cell_plan *plan, enum cell_mount_kind kind,
                                 const char *target, const char *source, unsigned flags)
{
    struct cell_mount mount = {
        .kind = kind,
        .flags = flags,
        .target = xstrdup(target),
        .source = xstrdup(source ? source : ""),
        .content = BUF_INIT(CELL_PLAN_MAX_BYTES),
    };
    struct cell_mount *added = ARRAY_PUSH(plan->mounts, plan->mount_count);
    *added = mount;
    return added;
}

void cell_plan_file(struct cell_plan *plan, const char *target, const void *content, size_t length,
                    unsigned flags)
{
    buf_put(&cell_plan_add(plan, CELL_FILE, target, NULL, flags)->content, content, length);
}

static size_t find_variable(const struct cell_plan *plan, const char *name)
{
    size_t i = 0;
    while (i < plan->env.count &&
           !(starts_with(plan->env.items[i], name) && plan->env.items[i][strlen(name)] == '='))
        i++;
    return i;
}

void cell_plan_setenv(struct cell_plan *plan, const char *name, const char *value)
{
    /* The value may be the old one's text, so copy before removing. */
    char *entry = value ? xasprintf("%s=%s", name, value) : NULL;
    size_t index = find_variable(plan, name);
    if (index < plan->env.count)
        strv_remove(&plan->env, index);
    if (entry)
        strv_push(&plan->env, entry);
}

const char *cell_plan_getenv(const struct cell_plan *plan, const char *name)
{
    size_t index = find_variable(plan, name);
    return index < plan->env.count ? plan->env.items[index] + strlen(name) + 1 : NULL;
}

void cell_plan_attach(struct cell_plan *plan, const char *name, int fd)
{
    if (map_has(&plan->attachments, name) || plan->attachments.count >= CHANNEL_MAX_FDS - 1)
        abort();
    int *slot = xmalloc(sizeof *slot);
    *slot = fd;
    map_put(&plan->attachments, name, slot);
}

void cell_plan_pass(struct cell_plan *plan, int number, int fd)
{
    cleanup_free char *name = xasprintf("command %d", number);
    cell_plan_attach(plan, name, fd);
}

int cell_plan_take_passed(struct cell_plan *plan, int number)
{
    cleanup_free char *name = xasprintf("command %d", number);
    cleanup_free int *fd = map_remove(&plan->attachments, name);
    return fd ? *fd : -1;
}

const struct cell_mount *cell_plan_covering(const struct cell_plan *plan, const char *path)
{
    const struct cell_mount *deepest = NULL;
    for (size_t i = 0; i < plan->mount_count; i++) {
        const struct cell_mount *mount = &plan->mounts[i];
        if (mount->kind != CELL_SYMLINK && mount->kind != CELL_FOLDER &&
            path_within(path, mount->target) &&
            (!deepest || strlen(mount->target) >= strlen(deepest->target)))
            deepest = mount;
    }
    return deepest;
}

static void pack(const struct cell_plan *plan, struct buf *out)
{
    buf_put_u32(out, (uint32_t)plan->mount_count);
    for (size_t i = 0; i < plan->mount_count; i++) {
        const struct cell_mount *mount = &plan->mounts[i];
        buf_put_u8(out, (uint8_t)mount->kind);
        buf_put_u32(out, mount->flags);
        buf_put_string(out, mount->target);
        buf_put_string(out, mount->source);
        buf_put_blob(out, mount->content.data, mount->content.length);
        out->overflow |= mount->content.overflow;
    }
    strv_pack(&plan->argv, out);
    strv_pack(&plan->env, out);
    strv_pack(&plan->relay, out);
    strv_pack(&plan->engine, out);
    strv_pack(&plan->unwritable, out);
    buf_put_string(out, plan->cwd);
    buf_put_u8(out, plan->trap_files);
    buf_put_u8(out, plan->trap_exec);
    buf_put_u8(out, plan->trap_listen);
    buf_put_u8(out, plan->start_in_background);
    buf_put_u32(out, plan->terminal_fds);
    buf_put_u64(out, plan->ignored_signals);
}

static bool unpack_mount(struct cell_plan *plan, struct cursor *in)
{
    uint8_t kind;
    uint32_t flags;
    cleanup_free char *target = NULL;
    cleanup_free char *source = NULL;
    struct cursor content;
    if (!cursor_get_u8(in, &kind) || kind >= CELL_MOUNT_KINDS || !cursor_get_u32(in, &flags) ||
        !cursor_dup_string(in, &target) || *target != '/' || !cursor_dup_string(in, &source) ||
        !cursor_get_blob(in, &content))
        return false;
    buf_put(&cell_plan_add(plan, kind, target, source, flags)->content, content.at, content.left);
    return true;
}

static bool get_bool(struct cursor *in, bool *value)
{
    uint8_t byte = 0;
    bool got = cursor_get_u8(in, &byte);
    *value = byte;
    return got;
}

static bool unpack(struct cell_plan *plan, struct cursor in)
{
    uint32_t count;
    if (!cursor_get_u32(&in, &count))
        return false;
    while (count--)
        if (!unpack_mount(plan, &in))
            return false;
    return strv_unpack(&plan->argv, &in) && plan->argv.count && strv_unpack(&plan->env, &in) &&
           strv_unpack(&plan->relay, &in) && strv_unpack(&plan->engine, &in) &&
           strv_unpack(&plan->unwritable, &in) && cursor_dup_string(&in, &plan->cwd) &&
           get_bool(&in, &plan->trap_files) && get_bool(&in, &plan->trap_exec) &&
           get_bool(&in, &plan->trap_listen) && get_bool(&in, &plan->start_in_background) &&
           cursor_get_u32(&in, &plan->terminal_fds) &&
           cursor_get_u64(&in, &plan->ignored_signals) && in.left == 0;
}

/* The message names the attachments; its descriptors are the packed plan, then those. */
int cell_plan_send(struct cell_plan *plan, int channel_fd, struct error *err)
{
    cleanup_buf struct buf packed = BUF_INIT(CELL_PLAN_MAX_BYTES);
    pack(plan, &packed);
    if (packed.overflow || plan->mount_count > CELL_PLAN_MAX_MOUNTS) {
        error_set(err, 0, "the cell would need more than %d mounts or %d MiB of files",
                  CELL_PLAN_MAX_MOUNTS, CELL_PLAN_MAX_BYTES >> 20);
        return error_hint(err, "hide whole folders instead of many single files");
    }
    cleanup_fd int packed_fd = fs_memory_file("plan", packed.data, packed.length);
    int fds[CHANNEL_MAX_FDS] = { packed_fd };
    size_t fd_count = 1;
    cleanup_buf struct buf names = BUF_INIT(CHANNEL_MAX_BODY);
    MAP_FOREACH (entry, &plan->attachments) {
        buf_put_string(&names, entry->key);
        fds[fd_count++] = *(int *)entry->value;
    }
    if (packed_fd < 0 || channel_send_fds(channel_fd, CONTROL_PLAN, &names, fds, fd_count) < 0)
        return error_set(err, errno, "cannot send the plan to the cell");
    map_free_with(&plan->attachments, release_attachment);
    return 0;
}

int cell_plan_receive(struct cell_plan *plan, int channel_fd, struct error *err)
{
    cleanup_message struct message message;
    cleanup_buf struct buf packed = BUF_INIT(CELL_PLAN_MAX_BYTES);
    if (channel_receive(channel_fd, &message) <= 0 || message.type != CONTROL_PLAN ||
        message.fd_count == 0 || fs_read_fd(message.fds[0], &packed) < 0 ||
        !unpack(plan, buf_cursor(&packed)))
        return error_set(err, 0, "the cell got no usable plan");
    for (size_t i = 1; i < message.fd_count; i++) {
        char name[64];
        if (!cursor_get_string(&message.body, name, sizeof name))
            return error_set(err, 0, "the cell got a descriptor without a name");
        cell_plan_attach(plan, name, take_fd(&message.fds[i]));
    }
    return 0;
}
