/* The means by which limits are held. */
#pragma once

#include "run/limits.h"
#include "run/run.h"

/* limits_cgroup.c. A run makes its control groups below those that riegel was started in. */

/* Zeroed, it is none. */
struct cgroup {
    int version;
    char *path;
    char *refuge; /* where riegel's own processes had to move to, or NULL */
};

/* 1 or 2 if a control group could hold this limit, otherwise 0. */
int cgroup_version_for(enum limit_kind kind);
/* Finds a place for each limit first: confining may move riegel itself. Either step leaves the
 * version 0 if it fails. */
void cgroup_find(struct cgroup *group, enum limit_kind kind, const char *name);
void cgroup_confine(struct cgroup *group, enum limit_kind kind, uint64_t value, pid_t pid);
/* A non-blocking descriptor that becomes readable when memory may have run out, or -1. */
int cgroup_watch_memory(const struct cgroup *group);
bool cgroup_ran_out_of_memory(const struct cgroup *group, int watch_fd);
bool cgroup_refused_a_fork(const struct cgroup *group);
/* Once their processes are gone. */
void cgroup_remove(struct cgroup groups[LIMIT_KINDS]);

/* limits_census.c. Measures a cell by its /proc, leaving out the first process. */

/* The parent of a process of the host, or -1. */
pid_t census_parent(pid_t pid);
/* The command's pid on the host, before it starts. */
must_check pid_t census_command(const struct run *run, struct error *err);
/* Each returns 1 if the cell is over the limit, 0 if not, or -1 with errno set. */
int census_over_processes(const struct run *run, uint64_t limit);
int census_over_memory(const struct run *run, uint64_t limit);
