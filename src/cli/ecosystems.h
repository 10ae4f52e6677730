/* Tells from a project's files which package registries it uses. */
#pragma once

#include "base/strv.h"

/* Appends the name of each one's preset, once. Looks in the folder and in those right below it. */
void ecosystems_detect(const char *workspace, struct strv *presets);
