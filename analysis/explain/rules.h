/* The rules of `exectime explain`. A new one is a function, and a line in the table of rules.c. */
#ifndef XT_RULES_H
#define XT_RULES_H

#include "analysis/explain/evidence.h"

typedef struct xt_finding {
    double ns;         /* to gain in a run, at most */
    const char *where; /* a layer, with '*' for twins; or an op, or a backend */
    const char *evidence;
    const char *advice; /* a constant */
    /* A rule leaves these to its caller. */
    const char *kind;
    const char *title;
    const xt_workload *workload;
} xt_finding;

#define XT_MOST_OF_A_RULE 3

typedef struct xt_rule {
    const char *kind;
    const char *title;
    /* Fills as many of the findings, which start as zero, as it has. Texts go in the arena. */
    exectime_status *(*apply)(const xt_evidence *evidence, xt_finding found[XT_MOST_OF_A_RULE]);
} xt_rule;

/* The last has no kind. */
extern const xt_rule xt_rules[];

#endif
