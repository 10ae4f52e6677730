/* For the build-time programs (*_gen.c) that compile seccomp filters into C arrays. */
#pragma once

#include <linux/filter.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void bpfgen_check(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "cannot build the seccomp filter: %s\n", what);
        exit(1);
    }
}

/* In a cross build the generator runs on one architecture and its filter on another, which
 * BPFGEN_TARGET names. Constants in the rules still come from the generator's headers: use only
 * those that are the same on both (O_DIRECTORY and O_NOFOLLOW, for example, are not). */
static inline uint32_t bpfgen_target(void)
{
#ifdef BPFGEN_TARGET
    uint32_t target = seccomp_arch_resolve_name(BPFGEN_TARGET);
    bpfgen_check(target ? 0 : -1, "libseccomp does not know " BPFGEN_TARGET);
    return target;
#else
    return seccomp_arch_native();
#endif
}

static inline scmp_filter_ctx bpfgen_begin(uint32_t otherwise)
{
    /* The filter runs elsewhere: do not ask this kernel which actions it knows. */
    bpfgen_check(seccomp_api_set(6), "API level");
    scmp_filter_ctx filter = seccomp_init(otherwise);
    bpfgen_check(filter ? 0 : -1, "context");
    if (bpfgen_target() != seccomp_arch_native()) {
        bpfgen_check(seccomp_arch_add(filter, bpfgen_target()), "the target's architecture");
        bpfgen_check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), "this architecture");
    }
    bpfgen_check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "binary tree");
    bpfgen_check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "arch");
    return filter;
}

/* Prints `static const struct sock_filter NAME[]`, and releases the filter. */
static inline void bpfgen_print(scmp_filter_ctx filter, const char *name)
{
    FILE *program = tmpfile();
    bpfgen_check(program ? seccomp_export_bpf(filter, fileno(program)) : -1, name);
    rewind(program);
    printf("static const struct sock_filter %s[] = {\n", name);
    for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1;)
        printf("    { %u, %u, %u, %uU },\n", step.code, step.jt, step.jf, step.k);
    printf("};\n");
    fclose(program);
    seccomp_release(filter);
}
