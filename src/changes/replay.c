/* Plays a journal back. */
#include "changes/replay.h"

#include "base/path.h"
#include "base/text.h"
#include "changes/tree.h"
#include "workspace/journal_refs.h"

static void free_move(void *value)
{
    struct replay_move *move = value;
    free(move->old);
    free(move->new);
    free(move);
}

static void free_refs(void *value)
{
    struct replay_refs *refs = value;
    map_free_with(&refs->moves, free_move);
    free(refs);
}

void replay_free(struct replay *replay)
{
    while (replay->all) {
        struct node *node = replay->all;
        replay->all = node->next;
        map_free(&node->children);
        free(node->origin);
        free(node->at);
        free(node->before);
        free(node);
    }
    map_free(&replay->origins);
    map_free_with(&replay->repositories, free_refs);
    *replay = (struct replay){ 0 };
}

/* Takes `origin`. */
static struct node *new_node(struct replay *replay, char *origin)
{
    struct node *node = replay->free;
    if (node) {
        replay->free = node->next_free;
        *node = (struct node){ .next = node->next };
    } else {
        node = xcalloc(1, sizeof *node);
        node->next = replay->all;
        replay->all = node;
    }
    node->origin = origin;
    if (origin && !map_has(&replay->origins, origin))
        map_put(&replay->origins, origin, node);
    return node;
}

/* A long run makes and removes far more files than it leaves. */
static void release(struct replay *replay, struct node *node)
{
    if (!node || node->origin || node->children.count)
        return;
    map_free(&node->children);
    node->next_free = replay->free;
    replay->free = node;
}

static char *key_below(const char *key, const char *name)
{
    return xasprintf("%s%s%s", key, key[1] ? "/" : "", name);
}

struct node *replay_child(struct replay *replay, struct node *parent, const char *parent_key,
                          const char *name)
{
    struct map_entry *slot = map_insert(&parent->children, name, strlen(name));
    if (!slot->value) {
        struct node *child =
            new_node(replay, key_below(parent->origin ? parent->origin : parent_key, name));
        slot->value = child;
    }
    return slot->value;
}

struct spot {
    struct node *parent; /* NULL for a root */
    const char *name;
    char key[PATH_MAX + 1]; /* of the parent */
    int64_t moved_ns;       /* the earliest move of a folder above, or 0 */
};

static int64_t earliest(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

static void locate(struct replay *replay, enum journal_root root, const char *path,
                   struct spot *spot)
{
    if (!replay->roots[root])
        replay->roots[root] = new_node(replay, tree_key(root, ""));
    spot->parent = *path ? replay->roots[root] : NULL;
    spot->name = path;
    spot->moved_ns = 0;
    spot->key[0] = (char)('0' + root);
    spot->key[1] = '\0';
    for (const char *slash; spot->parent && (slash = strchr(spot->name, '/'));
         spot->name = slash + 1) {
        size_t length = (size_t)(slash - spot->name);
        struct map_entry *known = map_find(&spot->parent->children, spot->name, length);
        cleanup_free char *name = known ? NULL : xstrndup(spot->name, length);
        spot->parent = known ? known->value : replay_child(replay, spot->parent, spot->key, name);
        spot->moved_ns = earliest(spot->moved_ns, spot->parent->moved_ns);
        text_copy(spot->key + 1, (size_t)(slash - path) + 1, path);
    }
}

static bool is_known_as(const struct node *node, struct file_id id)
{
    return !node->id.inode || file_id_equal(node->id, id) || file_id_equal(node->earlier_id, id);
}

/* The node that has this identity. If the journal knows another by the name, somebody else has put
 * a file there, which is from now on what an undo should bring back. */
static struct node *node_at(struct replay *replay, enum journal_root root, const struct spot *spot,
                            struct file_id id)
{
    if (!spot->parent)
        return replay->roots[root];
    struct node *node = replay_child(replay, spot->parent, spot->key, spot->name);
    if (!is_known_as(node, id)) {
        struct node *stale = map_remove(&spot->parent->children, spot->name);
        node = replay_child(replay, spot->parent, spot->key, spot->name);
        release(replay, stale);
    }
    node->id = id;
    return node;
}

static void take_version(struct replay *replay, const struct spot *spot, struct node *node,
                         const struct file_version *version)
{
    if (!node->origin)
        return;
    /* Its own rename touches a file too, so only a folder's leaves this to be told. */
    int64_t moved_ns = earliest(spot->moved_ns, node->moved_ns);
    if (!node->before || (version->blob && !node->before->blob))
        node->suspect |= moved_ns && version->state.changed_ns >= moved_ns;
    if (!node->before) {
        node->before = xmalloc(sizeof *node->before);
        *node->before = *version;
        map_put(&replay->origins, node->origin, node);
    } else if (version->blob && !node->before->blob) {
        node->before->blob = version->blob;
        node->before->state.size = version->state.size;
    }
}

char *replay_repository_key(enum journal_root root, const char *path)
{
    const char *name = refs_name_in(root, path);
    if (!name)
        return NULL;
    cleanup_free char *git_dir = xstrndup(path, name > path ? (size_t)(name - path) - 1 : 0);
    return tree_key(root, git_dir);
}

static void add_moves(struct replay_refs *refs, struct cursor in)
{
    char name[PATH_MAX];
    char old[REFS_VALUE_MAX];
    char new[REFS_VALUE_MAX];
    while (cursor_get_string(&in, name, sizeof name) && cursor_get_string(&in, old, sizeof old) &&
           cursor_get_string(&in, new, sizeof new)) {
        struct map_entry *slot = map_insert(&refs->moves, name, strlen(name));
        struct replay_move *earlier = slot->value;
        struct replay_move *move = xmalloc(sizeof *move);
        /* What somebody else did in between is not this run's to take back. */
        bool continues = earlier && streq(earlier->new, old);
        *move = (struct replay_move){ xstrdup(continues ? earlier->old : old), xstrdup(new) };
        slot->value = move;
        if (earlier)
            free_move(earlier);
    }
}

static void follow_refs(struct replay *replay, const struct journal_entry *entry,
                        enum journal_root root, const char *path)
{
    cleanup_free char *key = replay_repository_key(root, path);
    if (!key || (ends_with(path, ".lock") && !entry->is_folder))
        return;
    struct map_entry *slot = map_insert(&replay->repositories, key, strlen(key));
    if (!slot->value)
        slot->value = xcalloc(1, sizeof(struct replay_refs));
    struct replay_refs *refs = slot->value;
    bool housekeeping = entry->is_folder && entry->op < JOURNAL_RENAME &&
                        (entry->op == JOURNAL_KEEP || !streq(path_base(path), "refs"));
    if (entry->moves_known)
        add_moves(refs, entry->moves);
    else if (!housekeeping)
        refs->untidy = true;
}

static void move_to(const struct spot *spot, struct node *node, const struct spot *from,
                    int64_t time_ns)
{
    node->moved_ns = earliest(earliest(node->moved_ns, from->moved_ns), time_ns);
    map_put(&spot->parent->children, spot->name, node);
}

static void replay_rename(struct replay *replay, const struct journal_entry *entry,
                          const struct spot *to)
{
    struct spot from;
    bool exchange = entry->op == JOURNAL_EXCHANGE;
    /* No rename like that can have succeeded, and it would tie the tree into a loop. */
    if (entry->root == entry->from_root &&
        (path_within(entry->path, entry->from) || path_within(entry->from, entry->path)))
        return;
    locate(replay, entry->from_root, entry->from, &from);
    struct node *moved = node_at(replay, entry->from_root, &from, entry->id);
    struct node *other = exchange ? node_at(replay, entry->root, to, entry->other)
                                  : map_get(&to->parent->children, to->name);
    map_remove(&from.parent->children, from.name);
    move_to(to, moved, &from, entry->time_ns);
    moved->renamed_size = entry->size + 1;
    if (exchange)
        move_to(&from, other, to, entry->time_ns);
    else
        release(replay, other);
    if (!entry->moves_known)
        follow_refs(replay, entry, entry->from_root, entry->from);
}

void replay_entry(struct replay *replay, const struct journal_entry *entry)
{
    struct spot spot;
    struct node *node;
    locate(replay, entry->root, entry->path, &spot);
    follow_refs(replay, entry, entry->root, entry->path);
    if (entry->version.state.mode) {
        node = node_at(replay, entry->root, &spot, entry->version.state.id);
        take_version(replay, &spot, node, &entry->version);
    }
    /* A root is never made, replaced or removed; only a damaged journal would say so. */
    if (!spot.parent &&
        (entry->op == JOURNAL_CREATE || entry->op == JOURNAL_SWAP || entry->op == JOURNAL_REMOVE))
        return;
    switch (entry->op) {
    case JOURNAL_CREATE:
        release(replay, map_get(&spot.parent->children, spot.name));
        node = new_node(replay, NULL);
        node->id = entry->id;
        map_put(&spot.parent->children, spot.name, node);
        break;
    case JOURNAL_SWAP:
        node = replay_child(replay, spot.parent, spot.key, spot.name);
        node->earlier_id = node->id;
        node->id = entry->id;
        break;
    case JOURNAL_REMOVE:
        release(replay, map_remove(&spot.parent->children, spot.name));
        break;
    case JOURNAL_RENAME:
    case JOURNAL_EXCHANGE:
        replay_rename(replay, entry, &spot);
        break;
    default:
        break;
    }
}
