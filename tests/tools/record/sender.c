/* Speaks to `exectime record` as a module would: three runs of labelled kernels, between waits. It
 * also says that another device cannot be seen. */
#include "backends/common/record/recorder.h"
#include "libprofiler/base/clock.h"

int main(void)
{
    static const char *const labels[] = {"main/first", "main/second", "main/second"};
    if (!record_connect())
        return 1;
    record_note(RECORD_CANNOT_SEE, 1, "its driver is too old");
    for (int i = 0; i < 9; i++) {
        int64_t now_ns = xt_now_ns();
        record_send(
            &(record_command){
                .backend = "npu", .device = "fake", .name = "conv", .label = labels[i % 3]},
            &(record_timing){.thread = record_this_thread(),
                             .before_ns = now_ns,
                             .after_ns = now_ns,
                             .stamps = {.start = 100, .end = 110}});
        if (i % 3 == 2)
            record_send_wait(record_this_thread(), 3, xt_now_ns());
    }
    return 0;
}
