/* The part of a run that starts the cell in a container, if the policy names an image. */
#include "run/image.h"

#include "base/text.h"
#include "cell/container.h"
#include "cell/image.h"
#include "policy/policy.h"
#include "record/event.h"
#include "run/cell.h"
#include "tier/engine.h"

#include <fcntl.h>

struct run_container {
    struct engine_image found;
    struct engine_job job;
    struct container container;
    struct image image;
};

/* Free *made also after a failure. */
static int start(struct run_container **made, const struct places *places, const char *reference,
                 struct error *err)
{
    struct run_container *state = *made = xcalloc(1, sizeof *state);
    state->job = (struct engine_job){ NULL, -1, -1, -1 };
    state->image = (struct image){ -1, &state->found.env };
    struct container *container = &state->container;
    if (container_listen(container, places, err) < 0 ||
        engine_find_image(&state->found, places, reference, err) < 0)
        return -1;
    /* By its digest: the name may have moved on meanwhile. */
    return engine_start(&state->job, places, &state->found, container->token, container->entry_path,
                        container->socket_path, err);
}

static int await(struct run_container *state, const char *reference, struct error *err)
{
    if (state->container.lifeline_fd >= 0)
        return 0;
    if (engine_await(&state->job, state->container.listener_fd, err) < 0)
        return error_wrap(err, "cannot start a container from '%s'", reference);
    return container_accept(&state->container, err);
}

struct run_container *run_image_start_ahead(const struct places *places, const char *reference,
                                            int *user_fd, int *lifeline_fd, struct error *err)
{
    struct run_container *state = NULL;
    if (start(&state, places, reference, err) < 0 || await(state, reference, err) < 0) {
        run_image_free(state);
        return NULL;
    }
    engine_job_close(&state->job);
    *user_fd = take_fd(&state->container.user_fd);
    *lifeline_fd = state->container.lifeline_fd;
    return state;
}

/* The engine removes the container once it has ended, and nothing depends on that. */
void run_image_free(struct run_container *state)
{
    if (!state)
        return;
    close_fd(&state->image.fd);
    container_close(&state->container);
    engine_job_close(&state->job);
    engine_image_free(&state->found);
    free(state);
}

static int begin(struct run *run, struct error *err)
{
    /* On kubernetes the image is the Pod's. */
    if (!run->policy->image || run->policy->tier == TIER_KUBERNETES || run->container)
        return 0;
    return start(&run->container, &run->places, run->policy->image, err);
}

static void record_image(struct run *run, const struct engine_image *found)
{
    cleanup_free char *detail =
        xasprintf("%s (%s%s%s, run by %s)", found->id, run->policy->image,
                  *found->manifest ? ", manifest " : "", found->manifest, found->engine);
    run_record(run, &(struct record_event){ RECORD_RUN, RECORD_NOTE, "image", .detail = detail });
}

static int prepare(struct run *run, struct error *err)
{
    struct run_container *state = run->container;
    if (!state)
        return 0;
    if (await(state, run->policy->image, err) < 0)
        return -1;
    state->image.fd = run_cell_move(run, &state->container, err);
    if (state->image.fd < 0)
        return -1;
    int copy_fd = fcntl(state->image.fd, F_DUPFD_CLOEXEC, 0);
    if (copy_fd < 0)
        return error_set(err, errno, "cannot hand the image to the cell");
    cell_plan_attach(&run->plan, IMAGE_ATTACHMENT, copy_fd);
    run->image = &state->image;
    record_image(run, &state->found);
    return 0;
}

static void finish(struct run *run)
{
    run->image = NULL;
    run_image_free(take_ptr(&run->container));
}

const struct run_part image_part = { .begin = begin, .prepare = prepare, .finish = finish };
