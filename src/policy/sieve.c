/* A tree of patterns with one level for each name. A name with wildcards is filed under its longest
 * run of plain characters. */
#include "policy/sieve.h"

#include "base/alloc.h"

#include <ctype.h>

enum { LONGEST_CLUE = 63, FEW_STATES = 16 };

enum clue_kind { CLUE_WHOLE, CLUE_START, CLUE_END, CLUE_INSIDE, CLUE_STARS, CLUE_KINDS };

struct sieve_node {
    uint64_t lengths[CLUE_KINDS]; /* bit N: a child has a clue of N bytes */
    bool is_stars;
    const void **values;
    size_t value_count;
};

struct clue {
    enum clue_kind kind;
    const char *text;
    size_t length;
};

struct edge_key {
    const struct sieve_node *parent;
    char kind, text[LONGEST_CLUE];
};

static size_t make_key(struct edge_key *key, const struct sieve_node *parent, struct clue clue)
{
    key->parent = parent;
    key->kind = (char)clue.kind;
    for (size_t i = 0; i < clue.length; i++)
        key->text[i] = (char)tolower((unsigned char)clue.text[i]);
    return offsetof(struct edge_key, text) + clue.length;
}

static struct clue shortened(struct clue clue)
{
    if (clue.length <= LONGEST_CLUE)
        return clue;
    enum clue_kind kind = clue.kind == CLUE_WHOLE || clue.kind == CLUE_END ? CLUE_END : CLUE_INSIDE;
    return (struct clue){ kind, clue.text + clue.length - LONGEST_CLUE, LONGEST_CLUE };
}

static struct clue clue_of(const char *name, size_t length)
{
    if (length == 2 && memcmp(name, "**", 2) == 0)
        return (struct clue){ CLUE_STARS, name, 0 };
    struct clue best = { CLUE_START, name, 0 };
    for (size_t at = 0; at <= length; at++) {
        size_t run = strcspn(name + at, "*?[\\/");
        bool to_end = at + run == length;
        if (at == 0 && to_end)
            return shortened((struct clue){ CLUE_WHOLE, name, length });
        if (run > best.length)
            best = (struct clue){ at == 0  ? CLUE_START
                                  : to_end ? CLUE_END
                                           : CLUE_INSIDE,
                                  name + at, run };
        at += run;
        /* Nothing up to the name's last bracket is sure to be plain. */
        const char *close = name[at] == '[' ? memrchr(name + at, ']', length - at) : NULL;
        at = close ? (size_t)(close - name) : at + (name[at] == '\\');
    }
    return shortened(best);
}

void sieve_add(struct sieve *sieve, const char *pattern, const void *value)
{
    if (!sieve->root)
        sieve->root = xcalloc(1, sizeof *sieve->root);
    struct sieve_node *node = sieve->root;
    for (bool more = true; more;) {
        size_t length = strcspn(pattern, "/");
        struct clue clue = clue_of(pattern, length);
        more = pattern[length] == '/';
        pattern += length + more;
        if (clue.kind == CLUE_STARS && !more)
            clue.kind = CLUE_START; /* any one name, and so all below it */
        if (clue.kind == CLUE_STARS && node->is_stars)
            continue;
        struct edge_key key;
        struct map_entry *edge = map_insert(&sieve->edges, &key, make_key(&key, node, clue));
        node->lengths[clue.kind] |= UINT64_C(1) << clue.length;
        node = edge->value = edge->value ? edge->value : xcalloc(1, sizeof *node);
        node->is_stars = clue.kind == CLUE_STARS;
    }
    *ARRAY_PUSH(node->values, node->value_count) = value;
}

static void free_node(void *pointer)
{
    struct sieve_node *node = pointer;
    if (node)
        free(node->values);
    free(node);
}

void sieve_free(struct sieve *sieve)
{
    free_node(take_ptr(&sieve->root));
    map_free_with(&sieve->edges, free_node);
}

/* The nodes that the names so far may have led to. */
struct states {
    const struct sieve_node *few[FEW_STATES];
    const struct sieve_node **more;
    size_t count;
};

static const struct sieve_node *state_at(const struct states *states, size_t index)
{
    return index < FEW_STATES ? states->few[index] : states->more[index - FEW_STATES];
}

static void clear_states(struct states *states)
{
    free(take_ptr(&states->more));
    states->count = 0;
}

static void add_state(struct states *states, const struct sieve_node *node)
{
    for (size_t i = 0; node && i < states->count; i++)
        if (state_at(states, i) == node)
            return;
    if (node && states->count < FEW_STATES) {
        states->few[states->count++] = node;
    } else if (node) {
        states->more = array_grow(states->more, states->count - FEW_STATES, sizeof(void *));
        states->more[states->count++ - FEW_STATES] = node;
    }
}

static const struct sieve_node *child(const struct sieve *sieve, const struct sieve_node *node,
                                      struct clue clue)
{
    struct edge_key key;
    const struct map_entry *edge = map_find(&sieve->edges, &key, make_key(&key, node, clue));
    return edge ? edge->value : NULL;
}

static void enter(const struct sieve *sieve, const struct sieve_node *node, struct states *states)
{
    add_state(states, node);
    if (node && node->lengths[CLUE_STARS])
        add_state(states, child(sieve, node, (struct clue){ CLUE_STARS, "", 0 }));
}

static void follow(const struct sieve *sieve, const struct sieve_node *node, const char *name,
                   size_t length, struct states *next)
{
    if (node->is_stars)
        add_state(next, node);
    if (length <= LONGEST_CLUE && node->lengths[CLUE_WHOLE] >> length & 1)
        enter(sieve, child(sieve, node, (struct clue){ CLUE_WHOLE, name, length }), next);
    for (enum clue_kind kind = CLUE_START; kind <= CLUE_INSIDE; kind++) {
        for (uint64_t left = node->lengths[kind]; left; left &= left - 1) {
            size_t size = (size_t)__builtin_ctzll(left);
            if (size > length)
                break;
            size_t last = kind == CLUE_START ? 0 : length - size;
            for (size_t at = kind == CLUE_END ? last : 0; at <= last; at++)
                enter(sieve, child(sieve, node, (struct clue){ kind, name + at, size }), next);
        }
    }
}

static bool visit_states(const struct states *states, sieve_visitor *visit, void *context)
{
    for (size_t i = 0; i < states->count; i++) {
        const struct sieve_node *node = state_at(states, i);
        for (size_t j = 0; j < node->value_count; j++)
            if (visit(context, node->values[j]))
                return true;
    }
    return false;
}

/* Leaves in *states where the whole path leads. */
static bool walk(const struct sieve *sieve, const char *path, struct states *states,
                 sieve_visitor *visit, void *context)
{
    enter(sieve, sieve->root, states);
    for (bool more = true; more && states->count;) {
        size_t length = strcspn(path, "/");
        struct states next = { .count = 0 };
        for (size_t i = 0; i < states->count; i++)
            follow(sieve, state_at(states, i), path, length, &next);
        clear_states(states);
        *states = next;
        if (visit && visit_states(states, visit, context))
            return true;
        more = path[length] == '/';
        path += length + more;
    }
    return false;
}

bool sieve_visit(const struct sieve *sieve, const char *path, sieve_visitor *visit, void *context)
{
    cleanup(clear_states) struct states states = { .count = 0 };
    return walk(sieve, path, &states, visit, context);
}

bool sieve_reaches_below(const struct sieve *sieve, const char *folder, bool by_stars)
{
    cleanup(clear_states) struct states states = { .count = 0 };
    walk(sieve, folder, &states, NULL, NULL);
    for (size_t i = 0; i < states.count; i++) {
        const struct sieve_node *node = state_at(&states, i);
        for (enum clue_kind kind = 0; kind < CLUE_KINDS; kind++)
            if (node->lengths[kind] && (by_stars || !node->is_stars))
                return true;
    }
    return false;
}
