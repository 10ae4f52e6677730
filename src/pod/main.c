/* riegel-pod: the parts of the kubernetes tier that run apart from the supervisor. It is static, so
 * that it runs in any image. */
#include "base/text.h"
#include "pod/roles.h"

#include <signal.h>

static const struct {
    const char *name;
    int (*run)(char **words, struct error *err);
} roles[] = {
    { "bridge", bridge_main },   { "courier", courier_main }, { "install", install_main },
    { "keeper", keeper_main },   { "decoy", decoy_main },     { "agent", agent_main },
    { "gateway", gateway_main },
};

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(roles); i++) {
        if (!streq(argv[1], roles[i].name))
            continue;
        struct error err;
        int status = roles[i].run(argv + 2, &err);
        if (status < 0)
            error_print(&err);
        _exit(status < 0 ? POD_EXIT_FAILED : status);
    }
    say("riegel-pod is a part of riegel, and cannot run by itself");
    return 2;
}
