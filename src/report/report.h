/* One run as one self-contained, printable page. */
#pragma once

#include "base/strv.h"
#include "record/catalog.h"
#include "record/events.h"
#include "report/activity.h"

#include <stdio.h>

/* All is borrowed. */
struct report {
    const struct record_info *info;
    const json_t *policy;   /* the run's policy.json */
    const json_t *versions; /* its versions.json, or NULL */
    const json_t *verify;   /* the latest results for that policy, or NULL */
    const json_t *summary;  /* as `riegel show --json` */
    const struct strv *summary_lines;
    const struct strv *changes; /* "STATUS PATH", for the first files */
    const struct activity *activity;
    const struct events_verdict *chain;
};

void report_write(FILE *out, const struct report *report);

/* The sections about the policy; for report.c. */
void report_write_reach(FILE *out, const struct report *report);
void report_write_policy(FILE *out, const struct report *report);
