/* The table of agents. */
#include "agent/agent.h"

#include "base/text.h"

bool agent_is_name(const char *word)
{
    return streq(word, "claude") || streq(word, "codex") || streq(word, "copilot");
}

json_t *agent_preset(const char *name, const struct places *places, struct error *err)
{
    (void)places;
    error_format(err, 0, "the preset for '%s' is not built yet", name);
    return NULL;
}
