/* HEFT and PEFT as their papers give them, and filling by hand, to compare with. They share no code
 * with the planner, are slow, and take only regular workloads. */
#ifndef TEXTBOOK_H
#define TEXTBOOK_H

#include "tools/bench/plan/workload.h"

/* The makespan of the better of the two, or -1 without memory. */
int64_t textbook_makespan(const workload *load);

/* The sequential makespan of filling b0 by gain per byte, with each other node on its fastest other
 * backend. -1 without memory. */
int64_t textbook_filling(const workload *load);

#endif
