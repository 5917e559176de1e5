/* A name for this machine's processor that is the same on every run. */
#ifndef XT_PROCESSOR_NAME_H
#define XT_PROCESSOR_NAME_H

#define XT_PROCESSOR_NAME_SIZE 256

typedef struct xt_processor {
    /* "AMD EPYC (family 26, model 2)", as clouds give several generations one model name. On Arm,
     * its kinds of core: "Cortex-A55 + Cortex-A78". */
    char name[XT_PROCESSOR_NAME_SIZE];
    /* What release 1.0 called it, and stores may: "AMD EPYC", or "aarch64 0xd05 0xd41". */
    char former_name[XT_PROCESSOR_NAME_SIZE];
} xt_processor;

void xt_processor_read(const char *cpuinfo_path, xt_processor *processor);

/* This machine's, read once. */
const xt_processor *xt_this_processor(void);

#endif
