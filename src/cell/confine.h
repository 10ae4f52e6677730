/* Takes away what the first process and the command must not have. */
#pragma once

#include "base/landlock.h"
#include "cell/root.h"

/* Starts a domain with the command's rights: reading the cell, writing its openings, and
 * reopening its standard streams. */
must_check int confine_begin(struct landlock *domain, const struct root *root, struct error *err);

/* For the first process. It then keeps CAP_SYS_PTRACE, the domain's rights and nothing more. */
must_check int confine_self(struct landlock *domain, const struct cell_plan *plan,
                            struct error *err);
/* What the first process must not do, but the command must not inherit: see cell/nesting.h. */
must_check int confine_self_after_fork(struct error *err);

/* For a guest's engine, which keeps its capabilities in a user namespace of its own. */
must_check int confine_engine(struct error *err);

/* For the command's process, in two steps. The second returns the seccomp listener; from then on
 * a trapped call waits until the first process has that. */
must_check int confine_command(const struct root *root, struct error *err);
must_check int confine_filter_command(const struct cell_plan *plan, struct error *err);

/* For a program in the cell that insists on giving up privileges which it never had: from now on
 * chroot, setgroups and the calls on capabilities report success, and do nothing. */
must_check int confine_pretend_privileges(struct error *err);

/* For the command's process in a guest: traps exec and nothing else. Returns the listener. */
must_check int confine_trap_exec(struct error *err);
