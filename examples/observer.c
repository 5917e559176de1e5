/* An observer of your own, which logs each op, in a group with the profiler; then a look at what
 * the profiler recorded. */
#include <exectime/profiler.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LINE_BYTES 128

static void check(exectime_status *status)
{
    if (!status)
        return;
    fprintf(stderr, "%s\n", exectime_status_message(status));
    exectime_status_free(status);
    exit(EXIT_FAILURE);
}

/* The logger's site is a line of text, its run the stream, and its token the site again. */
static exectime_status *log_prepare(void *stream, const exectime_site_info *info, void **site)
{
    (void)stream;
    *site = malloc(LINE_BYTES);
    if (!*site)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "no memory for a site");
    snprintf(*site, LINE_BYTES, "%s on %s", info->op->name, exectime_backend_id(info->backend));
    return NULL;
}

static void log_release(void *stream, void *site)
{
    (void)stream;
    free(site);
}

static void *log_run_begin(void *stream)
{
    return stream;
}

static void *log_op_begin(void *run, void *site)
{
    fprintf(run, "begin %s\n", (const char *)site);
    return site;
}

static void log_op_end(void *run, void *token)
{
    fprintf(run, "end %s\n", (const char *)token);
}

static void execute(exectime_observer *observer, exectime_backend *backend)
{
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Reshape", .size = 4096);
    exectime_site *site;
    check(exectime_observer_prepare(observer, backend, &op, &site));
    for (int i = 0; i < 2; i++) {
        exectime_run *run;
        exectime_token *token;
        exectime_observer_run_begin(observer, &run);
        exectime_observer_op_begin(run, site, &token);
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
}

static exectime_status *print_entry(void *stream, const exectime_entry *entry)
{
    fprintf(stream, "%s: %" PRIu64 " samples, median %" PRId64 " ns\n",
            entry->op ? entry->op : "transfer", entry->count, entry->median_ns);
    return NULL;
}

int main(void)
{
    exectime_observer_vtable vtable = EXECTIME_STRUCT(
        exectime_observer_vtable, .prepare = log_prepare, .run_begin = log_run_begin,
        .op_begin = log_op_begin, .op_end = log_op_end, .release = log_release);
    exectime_backend *cpu;
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_observer *logger, *group;
    check(exectime_cpu_backend_new(NULL, &cpu));
    check(exectime_store_open(NULL, NULL, &store));
    check(exectime_profiler_new(store, NULL, &profiler));
    check(exectime_observer_new(&vtable, stdout, &logger));
    /* The profiler comes last, so that logging stays out of its times. */
    exectime_observer *members[] = {logger, exectime_profiler_observer(profiler)};
    check(exectime_observer_group_new(members, 2, &group));

    execute(group, cpu);
    check(exectime_profiler_flush(profiler, 0));
    check(exectime_store_visit(store, print_entry, stdout));

    exectime_observer_free(group);
    exectime_observer_free(logger);
    exectime_profiler_free(profiler);
    exectime_store_free(store);
    exectime_backend_free(cpu);
    return EXIT_SUCCESS;
}
