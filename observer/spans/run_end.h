/* The end of a run, for an observer's vtable. */
#ifndef XT_RUN_END_H
#define XT_RUN_END_H

void xt_run_end(void *run);

/* The ops that are open, and the device's readings that fail, are no losses. */
void xt_run_cancel(void *run);

#endif
