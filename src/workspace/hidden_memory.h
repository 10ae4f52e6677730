/* What the scan for hidden files learns from earlier launches and from git. */
#pragma once

#include "workspace/hidden.h"

/* Every dotenv file that a launch of this user has hidden, in any workspace. */
must_check int hidden_recall(const struct places *places, struct strv *paths, struct error *err);

/* Sets tracked[i] if git's index has paths[i], or for a folder anything in it. */
void hidden_find_tracked(const struct places *places, const struct strv *paths, bool *tracked);
