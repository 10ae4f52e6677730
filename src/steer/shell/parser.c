/* Sets up the shell parser, and moves it through its input within its limits. */
#include "steer/shell/parser.h"

#include "base/text.h"

enum { FUEL_PER_BYTE = 16 };

bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

char take(struct parser *p)
{
    uint8_t byte = 0;
    return (char)(!p->work->failed && cursor_get_u8(&p->in, &byte) ? byte : 0);
}

bool skip(struct parser *p, const char *text)
{
    return peek(p, 0) == text[0] && cursor_skip_text(&p->in, text);
}

void doubt(struct parser *p, const char *why)
{
    if (!p->work->script->doubt)
        p->work->script->doubt = why;
}

void fail(struct parser *p, const char *why)
{
    doubt(p, why);
    p->work->failed = true;
}

bool descend(struct parser *p)
{
    if (p->work->depth == SHELL_MAX_DEPTH) {
        fail(p, "it is nested too deeply");
        p->work->fuel = 0;
        return false;
    }
    p->work->depth++;
    return true;
}

void ascend(struct parser *p)
{
    p->work->depth--;
}

void read_other_text(struct parser *p, const char *text, void (*reader)(struct parser *))
{
    if (!descend(p))
        return;
    struct parser other = { .work = p->work, .in = cursor_of(text, strlen(text)) };
    reader(&other);
    free(other.pending);
    ascend(p);
}

/* Whether the name occurs other than as $NAME or ${NAME}, so that the text may assign to it. */
static bool may_assign(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++)
        if (at == text || !is_one_of(at[-1], "${_"))
            return true;
    return false;
}

void shell_parse(struct shell_script *script, const char *text, const char *home)
{
    size_t length = strlen(text);
    if (length > SHELL_MAX_TEXT) {
        script->doubt = "it is longer than 1 MiB";
        return;
    }
    bool moved = may_assign(text, "HOME") || may_assign(text, "PWD");
    struct shell_work work = { .script = script,
                               .home = moved ? NULL : home,
                               .fuel = FUEL_PER_BYTE * (length + SHELL_MAX_DEPTH) };
    struct parser p = { .work = &work, .in = cursor_of(text, length) };
    read_script(&p);
    free(p.pending);
}

void drop_commands(struct shell_script *script, size_t from)
{
    while (script->count > from)
        free(script->commands[--script->count].words);
}

void shell_free(struct shell_script *script)
{
    drop_commands(script, 0);
    free(script->commands);
    strv_free(&script->functions);
    strv_free(&script->texts);
}
