#ifndef RECORD_SUMMARY_H
#define RECORD_SUMMARY_H

#include "tools/record/intake.h"

/* Says on standard error what was recorded, and what was not and why. */
void record_print_summary(const record_intake *intake, const xt_workload *recorded,
                          const record_channel *channel, bool left_processes);

#endif
