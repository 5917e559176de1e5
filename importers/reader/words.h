/* Matching the names that a profile gives its events. */
#ifndef XT_WORDS_H
#define XT_WORDS_H

#include <stdbool.h>
#include <string.h>

/* `texts` ends with NULL. */
static inline bool xt_is_one_of(const char *text, const char *const *texts)
{
    while (*texts && strcmp(text, *texts) != 0)
        texts++;
    return *texts;
}

static inline bool xt_begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
