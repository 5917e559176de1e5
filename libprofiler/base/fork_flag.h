/* A flag that fork() clears in the child. Unlike a pthread_atfork handler it needs no global list,
 * and unlike getpid no system call. */
#ifndef XT_FORK_FLAG_H
#define XT_FORK_FLAG_H

#include <stdatomic.h>

/* It starts true. NULL if the system cannot, as before Linux 4.14. */
atomic_bool *xt_fork_flag_new(void);
void xt_fork_flag_free(atomic_bool *flag);

#endif
