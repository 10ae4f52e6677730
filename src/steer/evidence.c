/* Carries a denied command line from the hook to the supervisor. */
#include "steer/evidence.h"

#include "base/path.h"

#include <string.h>

enum { MAX_NAME = 256, MAX_CWD = 4096 };

void evidence_pack(const struct command_line *line, const char *cwd, struct buf *out)
{
    buf_put_string(out, cwd);
    buf_put_string(out, line->names[0]);
    for (size_t i = 0; i < line->args.count; i++) {
        const struct word *word = &line->args.at[i];
        if (out->length + strlen(word->text) + 5 > EVIDENCE_MAX_BYTES)
            break;
        buf_put_u8(out, (uint8_t)word->kind);
        buf_put_string(out, word->text);
    }
}

static char *locate(const void *context, const char *path, bool *unsure)
{
    const char *cwd = context;
    *unsure = path[0] != '/' && cwd[0] != '/';
    return *unsure ? NULL : path_clean(cwd, path);
}

const struct command_rule *evidence_confirm(const struct command_rules *rules, struct cursor in,
                                            char **target)
{
    char cwd[MAX_CWD];
    char name[MAX_NAME];
    if (in.left > EVIDENCE_MAX_BYTES || !cursor_get_string(&in, cwd, sizeof cwd) ||
        !cursor_get_string(&in, name, sizeof name))
        return NULL;
    cleanup_strv struct strv texts = { 0 };
    cleanup_free struct word *words = NULL;
    size_t count = 0;
    for (uint8_t kind; cursor_get_u8(&in, &kind);) {
        char *text;
        if (kind > WORD_MANY || !cursor_dup_string(&in, &text))
            return NULL;
        strv_push(&texts, text);
        *ARRAY_PUSH(words, count) = (struct word){ (enum word_kind)kind, text };
    }
    const struct command_line line = { .names = { name },
                                       .args = { words, count },
                                       .installed = true,
                                       .locate = locate,
                                       .context = cwd };
    struct command_verdict verdict = command_judge(rules, &line);
    if (verdict.decision != POLICY_DENY)
        return NULL;
    *target = command_describe(&line, COMMAND_BRIEF, true);
    return verdict.rule;
}
