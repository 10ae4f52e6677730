/* Renames. Both ends are judged, and for a folder every name in it. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/broker/internal.h"

#include <stdio.h>

/* The kind that a name has at the far end: what is a harmless link under one name is not under all.
 */
static enum name_kind arriving_kind(const struct place *place)
{
    return S_ISLNK(place->status.stx_mode) ? NAME_SYMLINK : place_kind(place);
}

static int check_shapes(const struct place *from, const struct place *to, unsigned flags)
{
    bool exchange = flags & RENAME_EXCHANGE;
    if (!from->exists || (exchange && !to->exists))
        return -ENOENT;
    if ((flags & RENAME_NOREPLACE) && to->exists)
        return -EEXIST;
    bool from_folder = S_ISDIR(from->status.stx_mode);
    bool to_folder = to->exists && S_ISDIR(to->status.stx_mode);
    if ((from->final_slash && !from_folder) ||
        (to->final_slash && !(exchange ? to_folder : from_folder)))
        return -ENOTDIR;
    if (streq(from->path, to->path))
        return 0;
    if (path_within(to->path, from->path))
        return -EINVAL;
    if (path_within(from->path, to->path))
        return exchange ? -EINVAL : -ENOTEMPTY;
    if (exchange || !to->exists || from_folder == to_folder)
        return 0;
    if (place_check_folder(from) != 0 || place_check_folder(to) != 0)
        return -EACCES;
    return from_folder ? -ENOTDIR : -EISDIR;
}

/* Judges a place for what it holds and for what is to arrive there, and keeps the stricter. */
static int admit_both(struct call *call, struct place *place, const struct place *other,
                      const char *action)
{
    int result = place->exists ? place_admit(call, place, place_kind(place), action) : 0;
    struct name_verdict present = place->verdict;
    if (result == 0 && other && (!place->exists || arriving_kind(other) != place_kind(place)))
        result = place_admit(call, place, arriving_kind(other), action);
    if (present.class > place->verdict.class)
        place->verdict = present;
    return result;
}

static int rename_by_copy(struct call *call, const struct place *from, const struct place *to)
{
    if (place_check_folder(from) != 0)
        return -EACCES;
    cleanup_fd int fd = content_open(from);
    int result = fd < 0 ? -errno : content_put(call, to, fd);
    return result ? result : content_remove(call, from);
}

/* `hidden` lists the old and the new path of each hidden file that moves along. */
static int remember_hidden(struct broker *broker, const struct strv *hidden)
{
    for (size_t i = 1; i < hidden->count; i += 2) {
        cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
        cleanup_message struct message reply;
        buf_put_string(&body, hidden->items[i]);
        int result = host_ask(broker, WIRE_REMEMBER, &body, -1, &reply);
        if (result != 0)
            return result;
    }
    return 0;
}

static int rename_in_place(struct call *call, const struct place *from, const struct place *to,
                           unsigned flags)
{
    struct broker *broker = call->broker;
    cleanup_strv struct strv hidden = { 0 };
    bool exchange = flags & RENAME_EXCHANGE;
    int result = S_ISDIR(from->status.stx_mode) ? carry_plan_move(call, from, to, &hidden) : 0;
    if (result == 0 && exchange && S_ISDIR(to->status.stx_mode))
        result = carry_plan_move(call, to, from, &hidden);
    if (result == 0)
        result = remember_hidden(broker, &hidden);
    if (result == 0)
        result = carry_take(call);
    if (result == 0)
        result = change_rename(broker, from, to, flags);
    if (result != 0)
        return result;
    call->moved = true;
    broker->turns += S_ISDIR(from->status.stx_mode) || exchange;
    for (size_t i = 0; i < hidden.count; i += 2)
        names_remove(broker->names, hidden.items[i]);
    for (size_t i = 1; i < hidden.count; i += 2)
        names_add(broker->names, hidden.items[i], NAME_HIDDEN, NAME_RULE_DOTENV);
    return 0;
}

static bool needs_copy(const struct place *place, const struct place *other, bool exchange)
{
    bool only_folders =
        S_ISDIR(other->status.stx_mode) && (!exchange || S_ISDIR(place->status.stx_mode));
    return !only_folders && place_is_indirect(place);
}

int rename_name(struct call *call, struct target from_target, struct target to_target,
                unsigned flags)
{
    PLACE(from);
    PLACE(to);
    bool exchange = flags & RENAME_EXCHANGE;
    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return CALL_CONTINUE;
    /* Another run could turn the file that was judged into a symlink or a folder. */
    if (!call_is_alone(call))
        return CALL_AGAIN;
    int result = place_find_name(call, from_target, &from);
    if (result == 0)
        result = place_find_second(call, from_target, &from, to_target, &to);
    if (result == 0)
        result = check_shapes(&from, &to, flags);
    if (result != 0 || streq(from.path, to.path))
        return result;

    result = admit_both(call, &from, exchange ? &to : NULL, "move");
    if (result == 0)
        result = admit_both(call, &to, &from, "replace");
    /* What is in a git folder, or held, can be deleted without consent. */
    if (result == 0 && (to.verdict.in_git || (place_is_indirect(&to) && !place_is_indirect(&from))))
        result = remove_consent(call, &from);
    if (result == 0 && !to.exists)
        result = carry_plan_new_name(call, &to);
    if (result != 0)
        return result;

    if (!needs_copy(&from, exchange ? &to : &from, exchange) && !needs_copy(&to, &from, exchange))
        return rename_in_place(call, &from, &to, flags);
    /* As on a file system that cannot exchange names. */
    result = exchange ? -EINVAL : carry_take(call);
    return result ? result : rename_by_copy(call, &from, &to);
}
