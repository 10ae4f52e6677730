/* riegel-guest: both ends of the channel between a cell and a guest. It is static, so that it runs
 * in any image. */
#include "base/text.h"
#include "guest/roles.h"

static const struct {
    const char *name;
    int (*run)(char **words, struct error *err);
} roles[] = {
    { "relay", relay_main },
    { "remote-relay", remote_relay_main },
    { "init", init_main },
    { "boot", boot_main },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(roles); i++) {
        if (!streq(argv[1], roles[i].name))
            continue;
        struct error err;
        int status = roles[i].run(argv + 2, &err);
        if (status < 0)
            error_print(&err);
        _exit(status < 0 ? GUEST_EXIT_FAILED : status);
    }
    say("riegel-guest is a part of riegel, and cannot run by itself");
    return 2;
}
