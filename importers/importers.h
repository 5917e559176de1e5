/* Reading any file that holds times, by its content. */
#ifndef XT_IMPORTERS_H
#define XT_IMPORTERS_H

#include "importers/reader/reader.h"

/* Copies a caller's options, and checks their names. */
exectime_status *xt_import_options_read(exectime_import_options *own,
                                        const exectime_import_options *given);

/* Set the reading's options and timeout, and leave the rest zero. Opening tells `file.kind`.
 * Release the reading even after a failure. */
exectime_status *xt_file_reading_open(xt_file_reading *reading, const char *path);
exectime_status *xt_file_reading_read(xt_file_reading *reading);
void xt_file_reading_release(xt_file_reading *reading);

#endif
