/* Remembers each MCP tool's definition, as a digest, from its first use on. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

enum { PINS_VERSION = 1, PINS_MAX = 10000 };

/* Each has its own pins, so that nothing a cell claims touches those of a server outside. */
enum pins_source { PINS_CELL, PINS_GATEWAY, PINS_HOST, PINS_SOURCES };

/* One repository's pins from one source, locked against other processes while open. */
struct pins {
    enum pins_source source;
    int dir_fd;
    json_t *tools; /* "SERVER/TOOL" -> digest */
    bool changed;
};

#define PINS_INIT ((struct pins){ .dir_fd = -1 })
#define cleanup_pins cleanup(pins_close)

must_check int pins_open(struct pins *pins, const char *repository_state, enum pins_source source,
                         struct error *err);
/* The digest, or NULL. */
const char *pins_get(const struct pins *pins, const char *tool);
must_check int pins_set(struct pins *pins, const char *tool, const char *digest, struct error *err);
/* Returns how many pins the server had. */
size_t pins_forget(struct pins *pins, const char *server);
must_check int pins_save(struct pins *pins, struct error *err);
void pins_close(struct pins *pins);
