/* glibc's allocator, with one allocation that fails. Preloaded, it fails the one that
 * FAIL_ALLOCATION numbers, and says so on standard error. With SPARE_STRDUP, strdup never fails. */
#ifndef FAILING_MALLOC_H
#define FAILING_MALLOC_H

/* The allocation that brings it to 0 fails. */
extern long allocations_to_failure;

#endif
