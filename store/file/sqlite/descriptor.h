/* Descriptors of a database's files, safe beside another copy of SQLite in this process.
 *
 * SQLite's locks belong to the process: two copies do not see each other's, and closing any
 * descriptor of the file drops them all. Ours belong to the descriptor (F_OFD_SETLK), so they
 * conflict with that copy's as another process's would. And a descriptor stays open for as long as
 * anyone has a lock on its file. Call all of these inside the fork gate. */
#ifndef XT_SQLITE_DESCRIPTOR_H
#define XT_SQLITE_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/stat.h>

typedef struct xt_descriptor {
    int number;
    struct stat about; /* when it was opened */
    bool is_writable;
    bool in_use;
    struct xt_descriptor *next;
} xt_descriptor;

/* False on a kernel without such locks, where the rest must not be used. */
bool xt_descriptors_can_lock(void);

/* `flags` are O_RDONLY, or O_RDWR with or without O_CREAT. NULL and errno after a failure. */
xt_descriptor *xt_descriptor_open(const char *path, int flags, mode_t mode);
void xt_descriptor_close(xt_descriptor *descriptor);

/* `kind` is F_RDLCK, F_WRLCK or F_UNLCK, and a length of 0 has no end. It never waits. */
bool xt_descriptor_lock(const xt_descriptor *descriptor, int kind, off_t start, off_t length);

/* The kind of a lock that another holds there: F_UNLCK for none, or -1 after a failure. */
int xt_descriptor_others_lock(const xt_descriptor *descriptor, off_t start, off_t length);

#endif
