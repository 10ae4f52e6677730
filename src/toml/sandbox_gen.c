/* Prints the seccomp filter of riegel-toml: memory, its standard streams, and exit. */
#include "base/bpfgen.h"

int main(void)
{
    static const int calls[] = {
        SCMP_SYS(read),   SCMP_SYS(write),  SCMP_SYS(brk),   SCMP_SYS(mmap),
        SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(futex), SCMP_SYS(exit_group),
    };
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ERRNO(1));
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        bpfgen_check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0), "rule");
    bpfgen_print(filter, "toml_filter");
    return 0;
}
