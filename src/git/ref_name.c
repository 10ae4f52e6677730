/* Checks the name of a ref. */
#include "git/ref_name.h"

#include "base/text.h"

bool git_is_ref_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("\x7f~^:?*[\\", *at))
            return false;
    return starts_with(name, "refs/") && !strstr(name, "..") && !strstr(name, "//") &&
           !strstr(name, "/.") && !strstr(name, "@{") && !strstr(name, ".lock/") &&
           !ends_with(name, ".lock") && !ends_with(name, "/") && !ends_with(name, ".");
}
