#ifndef RECORD_ENVIRONMENT_H
#define RECORD_ENVIRONMENT_H

#include <exectime/status.h>

/* Changes this process's environment, so that its children load the modules and find the channel.
 */
exectime_status *record_prepare_environment(const char *channel_path);

/* Warns, for each device API, of what may have kept its module from being heard. */
void record_explain_silence(void);

#endif
