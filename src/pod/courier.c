/* In the local cell: sends the files to the agent's Pod, carries the guest's channel, and unpacks
 * the changes. It reads what a command in that cell could, and writes only the overlay. */
#include "base/guestwire.h"
#include "base/text.h"
#include "pod/parcel.h"
#include "pod/roles.h"

#include <pthread.h>

static struct {
    struct line line;
    char **roots;
    struct map skipped;
    int received; /* what the receiving thread came to */
    struct error failure;
} courier;

static void warn_of_gaps(const struct parcel *parcel, const char *what)
{
    if (parcel->left_out == 1)
        say_as("warning", "%s %s", what, parcel->first_left_out);
    else if (parcel->left_out)
        say_as("warning", "%s %s (and %zu more)", what, parcel->first_left_out,
               parcel->left_out - 1);
}

static int send_files(struct error *err)
{
    cleanup_buf struct buf go = BUF_INIT(POD_MAX_BODY);
    for (size_t i = 0; i < PARCEL_ROOTS; i++)
        buf_put_string(&go, courier.roots[i]);
    if (line_send(&courier.line, POD_GO, &go, err) < 0)
        return -1;
    struct parcel parcel = parcel_of(&courier.line, &courier.skipped);
    for (size_t i = 0; i < PARCEL_ROOTS; i++) {
        if (*courier.roots[i] && parcel_pack(&parcel, courier.roots[i], NULL, err) < 0) {
            error_wrap(err, "cannot send '%s' to the Pod", courier.roots[i]);
            return error_hint(err, "--hide PATTERN leaves files behind, and 'riegel home reset' "
                                   "empties the home");
        }
    }
    warn_of_gaps(&parcel, "not sent to the Pod:");
    return 0;
}

static void *pass_to_relay(void *unused)
{
    courier.received = line_to_socket(&courier.line, ENGINE_FD_STREAM, &courier.failure);
    return unused;
}

static int carry_channel(struct error *err)
{
    pthread_t receiver;
    if ((errno = pthread_create(&receiver, NULL, pass_to_relay, NULL)))
        return error_set(err, errno, "cannot start a thread");
    int sent = line_from_socket(&courier.line, ENGINE_FD_STREAM, err);
    const struct timespec deadline = { .tv_sec = time(NULL) + POD_SILENCE_SECONDS };
    if (pthread_timedjoin_np(receiver, NULL, &deadline) != 0)
        return error_set(err, 0, "it has not answered for %d seconds", POD_SILENCE_SECONDS);
    if (courier.received < 0)
        *err = courier.failure;
    return courier.received < 0 ? -1 : sent;
}

static int take_changes(struct error *err)
{
    courier.line.timeout_ms = POD_SILENCE_SECONDS * 1000;
    struct parcel parcel = parcel_of(&courier.line, &courier.skipped);
    bool whole = true;
    for (size_t i = 0; i < PARCEL_HOME; i++) {
        int result = *courier.roots[i] ? parcel_unpack(&parcel, courier.roots[i], NULL, err) : 0;
        if (result < 0)
            return -1;
        whole &= result == 0;
    }
    warn_of_gaps(&parcel, "not brought back from the Pod:");
    if (whole && parcel.unsent)
        return error_set(err, 0, "it could not send %zu of them", parcel.unsent);
    return whole ? 0 : -1;
}

int courier_main(char **words, struct error *err)
{
    size_t count = 0;
    for (; words[count]; count++)
        if (*words[count])
            map_put(&courier.skipped, words[count], NULL); /* one root may lie in another */
    if (count < PARCEL_ROOTS)
        return error_set(err, 0, "the courier has nothing to carry");
    courier.roots = words;
    courier.line = line_of(ENGINE_FD_REMOTE, ENGINE_FD_REMOTE, -1);
    if (send_files(err) < 0)
        return -1;
    if (carry_channel(err) < 0)
        return error_wrap(err, "the agent's Pod failed, and no changes came back");
    if (take_changes(err) < 0) {
        error_wrap(err, "not all changes came back from the Pod");
        return error_hint(err, "'riegel diff' shows those that did");
    }
    return 0;
}
