/* SQLite has process-wide mutexes and tables of file locks, which a child must not inherit in use.
 * So fork() waits for the threads that are in SQLite, but not for those that wait for a file. */
#ifndef XT_SQLITE_FORK_GATE_H
#define XT_SQLITE_FORK_GATE_H

/* A thread may nest these. */
void xt_fork_gate_enter(void);
void xt_fork_gate_leave(void);

#endif
