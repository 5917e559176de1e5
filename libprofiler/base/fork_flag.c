#include "libprofiler/base/fork_flag.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

atomic_bool *xt_fork_flag_new(void)
{
    atomic_bool *flag =
        mmap(NULL, sizeof *flag, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (flag == MAP_FAILED)
        return NULL;
    if (madvise(flag, sizeof *flag, MADV_WIPEONFORK) != 0) {
        xt_fork_flag_free(flag);
        return NULL;
    }
    atomic_init(flag, true);
    return flag;
}

void xt_fork_flag_free(atomic_bool *flag)
{
    if (flag)
        munmap(flag, sizeof *flag);
}
