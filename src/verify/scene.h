/* A scene: a scratch home with a project in it, for one trial. */
#pragma once

#include "base/places.h"

struct canary {
    char text[33];
};

/* A random word that is worth nothing. */
struct canary canary_new(void);

struct scene {
    char *root, *home, *workspace, *outside;
    struct strv environment; /* nothing of the user's but PATH, the user's name and the language */
};

#define cleanup_scene cleanup(scene_free)

/* Makes SCRATCH/NAME, where the project is an empty git repository. Zero *scene first. */
must_check int scene_make(struct scene *scene, const struct places *real, const char *scratch,
                          const char *name, struct error *err);
void scene_free(struct scene *scene);

void scene_set_variable(struct scene *scene, const char *name, const char *value);
/* Points HOME at the user's own. The scene's state then learns which folders a cell could have
 * written, so that riegel trusts nothing there that a usual run would not. */
must_check int scene_take_real_home(struct scene *scene, const struct places *real,
                                    struct error *err);
/* Makes the file and its folders. A relative path starts at the workspace. */
must_check int scene_write(const struct scene *scene, const char *path, const char *text,
                           struct error *err);
/* Copies one of riegel's own programs into the workspace, where every sandbox can run it. */
must_check int scene_install(const struct scene *scene, const char *program, const char *name,
                             struct error *err);
/* Reads a file that a cell made at the top of the workspace, also if the run was staged. */
must_check int scene_read_made(const struct scene *scene, const char *name, struct buf *out);
/* Puts the second of each pair in the place of the first. */
returns_memory char *scene_fill_in(const char *text, const char *const words[][2], size_t count);
/* Whether this is a regular file that holds the text. Follows symlinks, as a later tool would. */
bool scene_file_holds(const char *path, const char *text);
