/* Saves 1,000 runs of one op, of which 10 are timed, to the store that its argument names. */
#include <exectime/profiler.h>

int main(int argc, char **argv)
{
    exectime_store *store;
    exectime_backend *cpu;
    exectime_profiler *profiler;
    exectime_site *site;
    exectime_profiler_options options =
        EXECTIME_STRUCT(exectime_profiler_options, .sample_every = 100);
    if (argc != 2 || exectime_store_open(argv[1], NULL, &store) ||
        exectime_cpu_backend_new(NULL, &cpu) || exectime_profiler_new(store, &options, &profiler) ||
        exectime_observer_prepare(exectime_profiler_observer(profiler), cpu,
                                  &EXECTIME_STRUCT(exectime_op, .name = "A", .size = 4), &site))
        return 1;
    for (int i = 0; i < 1000; i++) {
        exectime_run *run;
        exectime_token *token;
        exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
        exectime_observer_op_begin(run, site, &token);
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
    exectime_profiler_free(profiler);
    exectime_backend_free(cpu);
    bool failed = exectime_store_save(store);
    exectime_store_free(store);
    return failed;
}
