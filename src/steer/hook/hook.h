/* The agents' tool hook: stops a call that is sure to be denied, and tells the model about
 * denials. It never says "allow" or "ask", and whatever goes wrong in it lets the call go on. */
#pragma once

#include "steer/hook/event.h"
#include "steer/rules.h"

/* Adds what the model should hear, if anything. Outside a cell there is no supervisor to ask, and
 * the caller passes the policy; inside, NULL. */
void hook_respond(const struct hook_event *event, const struct command_rules *rules,
                  const struct policy *policy, struct strv *lines);
