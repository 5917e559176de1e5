#include "failing_malloc.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

long allocations_to_failure;
static bool preloaded;

__attribute__((constructor)) static void read_environment(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    preloaded = number;
    allocations_to_failure = number ? strtol(number, NULL, 10) : 0;
}

static bool fails(void)
{
    if (!allocations_to_failure || --allocations_to_failure)
        return false;
    if (preloaded)
        fputs("[an allocation failed]\n", stderr);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails() ? NULL : __libc_realloc(memory, size);
}

char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = getenv("SPARE_STRDUP") ? __libc_malloc(size) : malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-declaration-parameter-name) */
