/* Looks names up in the lists of the steering tables. */
#include "steer/word.h"

#include <string.h>

const char *names_group(const char *list, const char *name)
{
    size_t length = strlen(name);
    if (!list || length == 0 || strpbrk(name, " ,"))
        return NULL;
    for (const char *at = list; (at = strstr(at, name)); at++) {
        if ((at > list && !strchr(" ,", at[-1])) || !strchr(" ,", at[length]))
            continue;
        while (at > list && at[-1] != ' ')
            at--;
        return at;
    }
    return NULL;
}

bool names_have(const char *list, const char *name)
{
    return names_group(list, name) != NULL;
}

bool names_next(const char **group, char *name, size_t size)
{
    size_t length = *group ? strcspn(*group, " ,") : 0;
    if (length == 0 || length >= size)
        return false;
    memcpy(name, *group, length);
    name[length] = '\0';
    *group += length + ((*group)[length] == ',');
    return true;
}
