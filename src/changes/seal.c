/* Compares a journal with what is on the disk now, to give the set of changes. */
#include "changes/seal.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/git_index.h"
#include "changes/git_paths.h"
#include "changes/replay.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_ends.h"

/* The kernel kills the cell's processes only after it has closed the files of the one that writes
 * the journal. That takes tens of milliseconds, and longer on a busy machine. */
#define DYING_NS 500000000

struct sealing {
    struct replay replay;
    struct journal_ends ends;
    struct tree *host;
    int journal_fd;
    enum seal_moment moment;
    int64_t last_alive_ns;
    uint64_t late_blobs;
    struct map tidy; /* keys of the git folders whose refs are given as moves */
    struct buf *out;
    struct buf space;
};

static bool is_at(struct sealing *sealing, enum journal_root root, const char *path,
                  struct file_id id)
{
    struct file_state state;
    return tree_state(sealing->host, root, path, &state) == 0 && state.mode &&
           file_id_equal(state.id, id);
}

/* For the entry during which the writer died: whether its change came about. */
static bool came_about(struct sealing *sealing, struct journal_entry *entry)
{
    struct file_state state;
    if (entry->op == JOURNAL_CREATE) {
        if (tree_state(sealing->host, entry->root, entry->path, &state) < 0)
            return false;
        entry->id = state.id;
        entry->is_folder = S_ISDIR(state.mode);
        return state.mode != 0;
    }
    if (entry->op == JOURNAL_REMOVE)
        return !is_at(sealing, entry->root, entry->path, entry->id);
    return entry->op < JOURNAL_RENAME || !is_at(sealing, entry->from_root, entry->from, entry->id);
}

static int read_log(struct sealing *sealing, struct log_reader *log, struct error *err)
{
    struct journal_entry_copy copy;
    for (int outcome; (outcome = log_reader_next(log, &copy));) {
        if (outcome < 0)
            return error_set(err, 0, "the journal is damaged");
        if (outcome == LOG_DONE || came_about(sealing, &copy.entry))
            replay_entry(&sealing->replay, &copy.entry);
    }
    return 0;
}

/* A renamed folder takes along files that the journal never mentions. */
static void adopt_children(struct sealing *sealing, struct node *node)
{
    cleanup_strv struct strv names = { 0 };
    if (tree_list(sealing->host, tree_key_root(node->at), node->at + 1, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        replay_child(&sealing->replay, node, node->at, names.items[i]);
}

static void adopt_version(struct sealing *sealing, struct node *node)
{
    struct file_version version;
    if (tree_version(sealing->host, tree_key_root(node->at), node->at + 1, &version,
                     &sealing->space) < 0 ||
        !version.state.mode)
        return;
    node->before = xmalloc(sizeof version + sealing->space.length);
    struct cursor *text = S_ISLNK(version.state.mode) ? &version.link_text : &version.xattrs;
    text->at = memcpy(node->before + 1, buf_text(&sealing->space), sealing->space.length);
    *node->before = version;
}

/* Takes `key`. The length of a path bounds the recursion. */
static void place_nodes(struct sealing *sealing, struct node *node, char *key, int64_t moved_ns)
{
    node->at = key;
    if (node->moved_ns && (!moved_ns || node->moved_ns < moved_ns))
        moved_ns = node->moved_ns;
    node->moved_ns = moved_ns;
    if (node->origin && !streq(node->origin, key)) {
        if (!node->before)
            adopt_version(sealing, node);
        if (node->before && S_ISDIR(node->before->state.mode))
            adopt_children(sealing, node);
    }
    MAP_FOREACH (child, &node->children)
        if (strlen(key) + child->length < PATH_MAX)
            place_nodes(sealing, child->value,
                        xasprintf("%s%s%s", key, key[1] ? "/" : "", child->key), moved_ns);
}

static const struct node *node_now_at(const struct sealing *sealing, const char *key)
{
    const struct node *node = sealing->replay.roots[tree_key_root(key)];
    for (const char *name = key + 1; node && *name;) {
        size_t length = strcspn(name, "/");
        const struct map_entry *child = map_find(&node->children, name, length);
        node = child ? child->value : NULL;
        name += length + (name[length] == '/');
    }
    return node;
}

static void emit_moves(struct sealing *sealing)
{
    MAP_FOREACH (repository, &sealing->replay.repositories) {
        const struct replay_refs *refs = repository->value;
        const struct node *folder = node_now_at(sealing, repository->key);
        if (refs->untidy || !folder || !folder->origin || folder->moved_ns)
            continue;
        map_put(&sealing->tidy, repository->key, NULL);
        MAP_FOREACH (entry, &refs->moves) {
            const struct replay_move *move = entry->value;
            ref_move_pack(&(struct ref_move){ tree_key_root(repository->key), repository->key + 1,
                                              entry->key, move->old, move->new, false },
                          sealing->out);
        }
    }
}

static bool is_given_as_move(const struct sealing *sealing, const struct change *change)
{
    if (!sealing->tidy.count || ends_with(change->path, ".lock") ||
        (S_ISDIR(change->before.state.mode) && change->after.mode))
        return false;
    cleanup_free char *key = replay_repository_key(change->root, change->path);
    return key && map_has(&sealing->tidy, key);
}

/* Times can be set back, so equal stamps prove nothing about the content. */
static bool is_unchanged(struct sealing *sealing, const struct change *change, bool same_node)
{
    const struct file_version *before = &change->before;
    struct file_version now;
    if (!change_same_stamp(&before->state, &change->after))
        return false;
    /* A folder is listed for its times, which restoring a file in it will change. */
    if (!change->after.mode || S_ISDIR(change->after.mode))
        return !change->after.mode;
    if (tree_version(sealing->host, change->root, change->path, &now, &sealing->space) < 0 ||
        !change_same_details(before, &now))
        return false;
    if (!S_ISREG(now.state.mode) || !before->blob)
        return same_node || !S_ISREG(now.state.mode);
    cleanup_fd int old_fd = copy_open(sealing->journal_fd, copy_blob_name(before->blob).text);
    cleanup_fd int new_fd = tree_open_file(sealing->host, change->root, change->path);
    return tree_same_content(old_fd, new_fd);
}

static bool is_foreign(const struct sealing *sealing, const struct node *node,
                       const struct file_state *now)
{
    if (!node || !now->mode)
        return node || now->mode;
    if (S_ISDIR(now->mode))
        return false;
    if (journal_ends_passed(&sealing->ends, now))
        return true;
    if (sealing->moment == SEAL_LATE && now->changed_ns > sealing->last_alive_ns + DYING_NS)
        return true;
    return node->id.inode && !file_id_equal(node->id, now->id) &&
           !file_id_equal(node->earlier_id, now->id);
}

static void find_source(struct sealing *sealing, const struct node *old, struct change *change)
{
    struct file_state source;
    change->before.blob = CHANGES_LATE_BLOB + sealing->late_blobs++;
    if (!old->at)
        return;
    change->source_root = tree_key_root(old->at);
    change->source = old->at + 1;
    if (old->moved_ns &&
        (tree_state(sealing->host, change->source_root, change->source, &source) < 0 ||
         source.changed_ns >= old->moved_ns))
        change->flags |= CHANGE_SUSPECT;
}

static void fingerprint(struct sealing *sealing, struct change *change)
{
    cleanup_fd int new_fd = tree_open_file(sealing->host, change->root, change->path);
    cleanup_fd int old_fd =
        copy_open(sealing->journal_fd, copy_blob_name(change->before.blob).text);
    const struct index_site site = { sealing->host, NULL, change->root, change->path };
    change->fingerprint = index_fingerprint(site, new_fd);
    if (change->fingerprint && change->fingerprint == index_fingerprint(site, old_fd))
        change->flags |= CHANGE_SAME_INDEX;
}

/* `old` was at the key before the run, and `now` is there after it. Either may be NULL. */
static int emit(struct sealing *sealing, char *key, const struct node *old, const struct node *now,
                struct error *err)
{
    struct change change = { .root = tree_key_root(key), .path = key + 1 };
    if (tree_state(sealing->host, change.root, change.path, &change.after) < 0) {
        if (sealing->moment == SEAL_PEEK)
            return 0;
        if (errno != EACCES && errno != ENAMETOOLONG)
            return error_set(err, errno, "cannot look at '%s'", change.path);
    }
    if (old)
        change.before = *old->before;
    if (is_given_as_move(sealing, &change))
        return 0;
    /* A file that came from elsewhere is the source of another change, and must be listed. */
    bool is_source = now && now != old && now->before && !now->before->blob &&
                     S_ISREG(now->before->state.mode) && change.after.mode;
    if (!is_source && is_unchanged(sealing, &change, old == now))
        return 0;
    if (is_foreign(sealing, now, &change.after))
        change.flags |= CHANGE_FOREIGN;
    if (old && old->suspect)
        change.flags |= CHANGE_SUSPECT;
    if (now && now->renamed_size && now->renamed_size - 1 != change.after.size)
        change.flags |= CHANGE_GROWN;
    if (old && S_ISREG(change.before.state.mode) && !change.before.blob)
        find_source(sealing, old, &change);
    if (S_ISREG(change.after.mode) && git_path_of(change.root, change.path).role == GIT_ROLE_INDEX)
        fingerprint(sealing, &change);
    change_pack(&change, sealing->out);
    return 0;
}

static const struct node *old_node(const struct sealing *sealing, const char *key)
{
    const struct node *node = map_get(&sealing->replay.origins, key);
    return node && node->before ? node : NULL;
}

static int emit_present(struct sealing *sealing, const struct node *node, struct error *err)
{
    const struct node *old = old_node(sealing, node->at);
    bool untouched = node->origin && !node->before && !old;
    if (!untouched && emit(sealing, node->at, old, node, err) < 0)
        return -1;
    MAP_FOREACH (child, &node->children) {
        const struct node *below = child->value;
        if (below->at && emit_present(sealing, below, err) < 0)
            return -1;
    }
    return 0;
}

static int seal(struct sealing *sealing, struct log_reader *log, struct error *err)
{
    struct replay *replay = &sealing->replay;
    if (read_log(sealing, log, err) < 0)
        return -1;
    for (enum journal_root root = 0; root < JOURNAL_ROOTS; root++)
        if (replay->roots[root])
            place_nodes(sealing, replay->roots[root], tree_key(root, ""), 0);
    emit_moves(sealing);
    for (enum journal_root root = 0; root < JOURNAL_ROOTS; root++)
        if (replay->roots[root] && emit_present(sealing, replay->roots[root], err) < 0)
            return -1;
    MAP_FOREACH (entry, &replay->origins) {
        const struct node *old = entry->value;
        if (old->before && entry->length <= PATH_MAX && !node_now_at(sealing, entry->key) &&
            emit(sealing, entry->key, old, NULL, err) < 0)
            return -1;
    }
    return 0;
}

/* Until then, files that the cell had open may still change. */
static void wait_for_cell_to_die(int64_t last_alive_ns)
{
    int64_t now_ns = file_clock_ns(CLOCK_REALTIME);
    if (last_alive_ns <= now_ns - DYING_NS)
        return;
    struct timespec left = { .tv_nsec = DYING_NS };
    if (last_alive_ns < now_ns)
        left.tv_nsec -= now_ns - last_alive_ns;
    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

int seal_journal(struct log_reader *log, int journal_fd, struct tree *host, enum seal_moment moment,
                 struct buf *out, struct error *err)
{
    struct sealing sealing = {
        .host = host,
        .journal_fd = journal_fd,
        .moment = moment,
        .last_alive_ns = log->last_alive_ns,
        .out = out,
        .space = BUF_INIT(COPY_XATTRS_MAX),
    };
    if (moment == SEAL_LATE)
        wait_for_cell_to_die(log->last_alive_ns);
    journal_ends_load(&sealing.ends, journal_fd);
    int result = seal(&sealing, log, err);
    journal_ends_free(&sealing.ends);
    replay_free(&sealing.replay);
    map_free(&sealing.tidy);
    buf_free(&sealing.space);
    return result;
}
