/* What `riegel init` learns, and the files that it makes of that. */
#pragma once

#include "base/places.h"

#include <jansson.h>

enum init_question {
    INIT_CREDENTIALS,
    INIT_TEAM,
    INIT_REGULATED,
    INIT_UNATTENDED,
    INIT_NETWORK,
    INIT_QUESTIONS
};

struct init_facts {
    bool yes[INIT_QUESTIONS];
    struct strv registries; /* names of presets */
    struct strv ports;      /* in decimal */
    json_t *imported;       /* a key's full name -> its entries; may be NULL */
};

/* Whether the answers lead to the preset "team" rather than "solo". */
bool init_is_team(const struct init_facts *facts);
returns_memory char *init_policy_text(const struct init_facts *facts);
returns_memory char *init_managed_text(const struct init_facts *facts);

/* Appends the TCP ports that the workspace's compose files publish on the host, once each. */
void init_compose_ports(const char *workspace, struct strv *ports);
/* The same for the text of one file. A last line without a newline is not read. */
void init_compose_read(struct cursor text, struct strv *ports);
