#include "tests/backends/cuda/rig.h"

struct rig rig;

void rig_open(void)
{
    ck_assert(gpu_open());
    assert_ok(exectime_cuda_backend_new(NULL, 0, &rig.backend));
    rig.store = test_memory_store();
    assert_ok(exectime_profiler_new(rig.store, NULL, &rig.profiler));
    exectime_observer_run_begin(exectime_profiler_observer(rig.profiler), &rig.run);
}

void rig_close(void)
{
    exectime_observer_run_end(rig.run);
    exectime_profiler_free(rig.profiler);
    exectime_store_free(rig.store);
    exectime_backend_free(rig.backend);
}

exectime_token *rig_begin(const char *name)
{
    exectime_op op = test_op(name, 1);
    exectime_token *token;
    assert_ok(exectime_observer_op_begin_unprepared(rig.run, rig.backend, &op, &token));
    return token;
}

void rig_end(exectime_token *token)
{
    exectime_observer_op_end(rig.run, token);
}

exectime_status *rig_flush(int64_t timeout_ns)
{
    exectime_observer_run_end(rig.run);
    exectime_status *status = exectime_profiler_flush(rig.profiler, timeout_ns);
    exectime_observer_run_begin(exectime_profiler_observer(rig.profiler), &rig.run);
    return status;
}

void rig_assert_total(const char *name, int64_t ns)
{
    int64_t total_ns = test_entry(rig.store, name).total_ns;
    ck_assert_int_ge(total_ns, ns - ns / 50);
    ck_assert_int_le(total_ns, ns + ns / 10);
}
