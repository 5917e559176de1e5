#include "tests/observer/fixture.h"

void fixture_open(fixture *f, int on_host, exectime_profiler_options options)
{
    options.struct_size = sizeof options;
    f->backend = fake_backend("npu", &f->clock, on_host);
    f->store = test_memory_store();
    assert_ok(exectime_profiler_new(f->store, &options, &f->profiler));
    f->observer = exectime_profiler_observer(f->profiler);
}

void fixture_close(fixture *f)
{
    exectime_backend_free(f->backend);
    exectime_profiler_free(f->profiler);
    exectime_store_free(f->store);
    ck_assert_int_eq(f->clock.timer_count, 0);
    ck_assert(f->clock.backend_destroyed);
}

exectime_site *fixture_site(fixture *f, const char *name)
{
    exectime_op op = test_op(name, 100);
    exectime_site *site;
    assert_ok(exectime_observer_prepare(f->observer, f->backend, &op, &site));
    return site;
}

exectime_run *fixture_run(fixture *f)
{
    exectime_run *run;
    exectime_observer_run_begin(f->observer, &run);
    return run;
}

exectime_token *fixture_begin(exectime_run *run, exectime_site *site)
{
    exectime_token *token;
    exectime_observer_op_begin(run, site, &token);
    return token;
}

void fixture_op(fixture *f, exectime_run *run, exectime_site *site, int64_t ns)
{
    exectime_token *token = fixture_begin(run, site);
    f->clock.now_ns += ns;
    exectime_observer_op_end(run, token);
}

void fixture_run_op(fixture *f, exectime_site *site, int64_t ns)
{
    exectime_run *run = fixture_run(f);
    fixture_op(f, run, site, ns);
    exectime_observer_run_end(run);
}

exectime_profiler_counts fixture_counts(fixture *f)
{
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    assert_ok(exectime_profiler_get_counts(f->profiler, &counts));
    return counts;
}

exectime_site *fixture_labelled_site(fixture *f, const char *name, const char *label)
{
    exectime_op op = test_op(name, 100);
    op.label = label;
    op.work = 7;
    exectime_site *site;
    assert_ok(exectime_observer_prepare(f->observer, f->backend, &op, &site));
    return site;
}

const xt_workload *fixture_workload(fixture *f)
{
    xt_store_lock(f->store);
    const xt_workload *workload = f->store->table.workloads;
    xt_store_unlock(f->store);
    ck_assert(!workload || !workload->hh.next);
    return workload;
}

xt_layer_stats fixture_layer(fixture *f, const char *label)
{
    const xt_workload *workload = fixture_workload(f);
    for (const xt_layer *layer = workload ? workload->layers : NULL; layer; layer = layer->hh.next)
        if (strcmp(layer->key.label, label) == 0)
            return layer->stats;
    return (xt_layer_stats){0};
}
