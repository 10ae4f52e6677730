/* Offers the image of the project's devcontainer.json. The workspace's files choose only what is
 * offered, and the answer is not remembered, since the file can change. */
#include "cli/image_offer.h"

#include "base/digest.h"
#include "base/spawn.h"
#include "base/text.h"
#include "tier/devcontainer.h"

#include <stdio.h>
#include <termios.h>

static bool user_takes(const struct devcontainer *found)
{
    say("%s names the image %s", found->file, found->image);
    /* What was typed before the question is no answer to it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    fputs("Use it, with nothing else from that file? [y/N] ", stderr);
    char line[4096] = "";
    if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
        fputc('\n', stderr);
    line[strcspn(line, "\r\n")] = '\0';
    return !strcasecmp(line, "y") || !strcasecmp(line, "yes");
}

static void hint_build(const struct places *places, const struct devcontainer *found,
                       struct error *err)
{
    struct error unused;
    cleanup_free char *podman = spawn_find(places, "podman", &unused);
    cleanup_free char *docker = spawn_find(places, "docker", &unused);
    cleanup_free char *recipe = text_shell_word(found->recipe);
    cleanup_free char *context = text_shell_word(found->context);
    cleanup_free char *name = xasprintf("localhost/devcontainer-%.12s",
                                        digest_of(found->recipe, strlen(found->recipe)).hex);
    /* A command that is cut short could mean another. */
    if (strlen(recipe) + strlen(context) > sizeof err->hint / 2)
        error_format_hint(err, "build the project's image, then add --image NAME");
    else
        error_format_hint(err,
                          "the project's image must be built, which runs its commands outside any "
                          "cell. Read the file, then:\n  %s build -t %s -f %s %s\n"
                          "and add --image %s",
                          docker && !podman ? "docker" : "podman", name, recipe, context, name);
}

char *image_offer(const struct places *places, bool may_ask, struct error *err)
{
    cleanup_devcontainer struct devcontainer found = { 0 };
    if (devcontainer_read(&found, places->workspace, err) < 0) {
        error_format_context(err, "the container tier needs an image");
        error_format_hint(err, "name one with --image REF");
        return NULL;
    }
    if (found.image && may_ask && user_takes(&found))
        return take_ptr(&found.image);
    error_format(err, 0, "the container tier needs an image");
    if (found.image)
        error_format_hint(err, "for the one in devcontainer.json, add: --image %s", found.image);
    else if (found.recipe)
        hint_build(places, &found, err);
    else
        error_format_hint(err, "name one with --image REF, or with \"image\" in your policy");
    return NULL;
}
