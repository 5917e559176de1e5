/* Speaks to `exectime record` as a module would: a kernel that sets up, and then three runs, which
 * end in waits, or are marked if it has an argument. It also says that another device is unseen. */
#include "backends/common/record/recorder.h"
#include "libprofiler/base/clock.h"

static void send_kernel(const char *name, const char *label)
{
    int64_t now_ns = xt_now_ns();
    record_send(&(record_command){.backend = "npu", .device = "fake", .name = name, .label = label},
                &(record_timing){.thread = record_this_thread(),
                                 .before_ns = now_ns,
                                 .after_ns = now_ns,
                                 .stamps = {.start = 100, .end = 110}});
}

int main(int argc, char **argv)
{
    (void)argv;
    if (!record_connect())
        return 1;
    record_note(RECORD_CANNOT_SEE, 1, "its driver is too old");
    send_kernel("pack", NULL);
    record_send_wait(record_this_thread(), 1, xt_now_ns());
    for (uint64_t run = 0; run < 3; run++) {
        int64_t began_ns = xt_now_ns();
        send_kernel("conv", "main/first");
        send_kernel("conv", "main/second");
        send_kernel("conv", "main/second");
        send_kernel("loss", NULL);
        if (argc > 1)
            record_send_range("main", &(record_timing){.before_ns = began_ns,
                                                       .after_ns = xt_now_ns(),
                                                       .first_launch = 4 * run,
                                                       .end_launch = 4 * run + 4});
        else
            record_send_wait(record_this_thread(), 4, xt_now_ns());
    }
    return 0;
}
