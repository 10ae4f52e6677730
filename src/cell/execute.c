/* The last step of the process that becomes the command. */
#include "cell/execute.h"

#include "base/text.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

void execute_command(const struct strv *argv, const struct strv *env)
{
    const char *name = argv->items[0];
    environ = env->items;
    execvp(name, argv->items);
    int cause = errno;
    say("cannot run '%s': %s", name, strerror(cause));
    if (cause == ENOENT && strchr(name, '/') && access(name, F_OK) == 0)
        say_as("hint", "it is there, but its interpreter is not; a program of the host's runs "
                       "only in an image with glibc");
    else if (cause == ENOENT)
        say_as("hint",
               "a cell sees the system or its image, the workspace and the toolchains on PATH; "
               "--read FOLDER shows it more");
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}
