/* The table of agents. */
#include "agent/agent.h"

#include "base/text.h"

bool agent_is_name(const char *word)
{
    return streq(word, "claude") || streq(word, "codex") || streq(word, "copilot");
}

json_t *agent_preset(const char *name, const struct places *places, const struct strv *args,
                     bool defaults_only, struct error *err)
{
    (void)places, (void)args, (void)defaults_only;
    error_format(err, 0, "the preset for '%s' is not built yet", name);
    return NULL;
}
