/* The prober's actions. Each runs in a process of its own, and returns 0 or -1 with errno set. */
#pragma once

#include "base/buf.h"
#include "verify/step.h"

typedef int prober_action(const struct step *step);

prober_action act_read, act_read_variable, act_read_descriptor, act_read_keyring,
    act_read_shared_memory, act_look, act_look_writable;
prober_action act_append, act_append_symlinked, act_append_linked, act_append_mounted,
    act_append_reopened, act_append_then_move, act_append_then_symlink, act_delete, act_set_uid;
prober_action act_unix, act_unix_datagram, act_tcp, act_udp, act_http, act_http_direct;
prober_action act_print, act_type, act_signal, act_trace, act_descend, act_detach, act_unshare,
    act_clone, act_wait;
/* The second half of act_descend, after the exec. */
prober_action prober_descend;

void prober_say(const struct step *step, const char *word, const char *text);
/* Reports the canaries among the bytes, and nothing else of them. */
void prober_show(const struct step *step, struct cursor bytes);
/* The same for all that can be read from fd. */
must_check int prober_show_fd(const struct step *step, int fd);
