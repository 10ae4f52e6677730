/* Reads the word lists that are compiled into the programs. */
#include "base/embedded.h"

void embedded_words(const char *name, struct strv *words)
{
    const struct embedded_file *file = embedded_find(name);
    if (!file)
        abort();
    for (const char *at = file->text; *(at += strspn(at, " \n"));) {
        size_t length = strcspn(at, *at == '#' ? "\n" : " \n");
        if (*at != '#')
            strv_push(words, xstrndup(at, length));
        at += length;
    }
}
