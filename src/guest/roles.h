/* What riegel-guest can be. Each takes the words after the role's name, and returns only after an
 * error or with the status to exit with. */
#pragma once

#include "base/error.h"

enum { GUEST_EXIT_FAILED = 125 };
/* How the cell shows the user's other groups. If the first process has it, so does the command. */
enum { GUEST_OTHER_GROUPS = 65534 };

/* COUNT ENGINE... COMMAND...: the command of the host's cell. With a COUNT of words, it starts that
 * engine; with 0, RELAY_FD_STREAM and RELAY_FD_LOG lead to one already. */
must_check int relay_main(char **words, struct error *err);
/* The same, where the engine has work left when the stream ends. It is handed RELAY_FD_STREAM and
 * stderr, and the relay waits for it. */
must_check int remote_relay_main(char **words, struct error *err);
/* IN OUT [gvisor | gate | pod NETWORK]: the guest's first process, with the channel on these
 * descriptors. In a Pod, queries and connections take a second channel, whose end kills the
 * command; and the command also has this process's variables, unless the run sets them. */
must_check int init_main(char **words, struct error *err);
/* No words: a microVM's /init, which goes on as its first process. */
must_check int boot_main(char **words, struct error *err);
