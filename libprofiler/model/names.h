/* The rules for users' text in keys. */
#ifndef XT_NAMES_H
#define XT_NAMES_H

#include "libprofiler/base/utf8.h"

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>

#define XT_MAX_NAME_BYTES EXECTIME_MAX_NAME_BYTES
#define XT_MAX_SHAPE_BYTES 65536 /* a whole shape as text */

/* Valid UTF-8 of at most `max_bytes`. `what` names it in the error, such as "the op's name". */
exectime_status *xt_text_check(const char *text, size_t max_bytes, const char *what);

/* Such a text within XT_MAX_NAME_BYTES, and neither NULL nor empty. */
exectime_status *xt_name_check(const char *name, const char *what);

/* Such a name, without '@'. */
exectime_status *xt_backend_id_check(const char *id);

/* Makes a driver's text fit for a key, in place: cut to the limit, '?' for malformed bytes, and
 * without the spaces around it. */
void xt_name_repair(char *name);

#endif
