/* A nameless temporary file, for what would otherwise fill memory. */
#ifndef XT_SCRATCH_H
#define XT_SCRATCH_H

#include <exectime/status.h>

#include <stddef.h>
#include <stdint.h>

/* All zero is empty. The file is made in $TMPDIR or /tmp, when it gets its first bytes. */
typedef struct xt_scratch {
    uint64_t size;
    int descriptor;
} xt_scratch;

exectime_status *xt_scratch_append(xt_scratch *scratch, const void *bytes, size_t length);
exectime_status *xt_scratch_read(const xt_scratch *scratch, uint64_t offset, void *bytes,
                                 size_t length);
void xt_scratch_release(xt_scratch *scratch);

#endif
