/* What a microVM is made of on this host, and how large it is. */
#pragma once

#include "base/places.h"
#include "tier/vm_settings.h"

/* Sets the paths of QEMU and virtiofsd, or says what to install. */
must_check int vm_machine_find_programs(struct vm_settings *settings, const struct places *places,
                                        struct error *err);
/* Tries KVM for real. If it fails, err says why the guest will be emulated. */
must_check int vm_machine_try_kvm(struct error *err);

struct vm_room {
    uint64_t host_bytes, host_cpus;
    uint64_t limit_bytes, limit_millicpus, limit_processes; /* 0 where the policy sets none */
};

/* Fills in what the host has. */
void vm_machine_measure(struct vm_room *room);
/* Sizes the guest so that it and its engine together stay within the limits. Pure. Call it once
 * settings->accelerated is known. */
must_check int vm_machine_size(struct vm_settings *settings, const struct vm_room *room,
                               struct error *err);
