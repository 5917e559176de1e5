/* Running the recorded command so that it, and whoever started us, see no difference. */
#ifndef RECORD_CHILD_H
#define RECORD_CHILD_H

#include <exectime/status.h>

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct record_child {
    pid_t process;
    int status;          /* from waitpid, once it has ended */
    int start_error;     /* the errno of a command that could not be run */
    bool left_processes; /* it ended while some that it had started still ran */
    bool had_children;   /* this process had some already, from before an exec */
    pid_t witness;
    int witness_socket;
    sigset_t awaited;
} record_child;

/* Call it before any thread is started. From then on, signals wait for record_child_await. */
exectime_status *record_child_start(char **command, record_child *child);

/* Passes on a signal that was sent to this process alone. True once the command has ended. */
bool record_child_await(record_child *child, int64_t timeout_ns);

/* Returns the command's exit status, or dies of the signal that it died of. */
int record_child_imitate(const record_child *child);

#endif
