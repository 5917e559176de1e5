#include "tools/record/workload.h"

#include "libprofiler/base/clock.h"
#include "tools/cli/cli.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void name_phase(char phase[XT_MAX_NAME_BYTES + 1], const char *name, const char *suffix)
{
    snprintf(phase, XT_MAX_NAME_BYTES + 1, "%.960s%s%s", name, name[0] ? ": " : "", suffix);
    xt_name_repair(phase);
}

static exectime_status *replace_draft(record_workload *workload, exectime_store *store,
                                      const char *name, const xt_workload *recorded)
{
    if (workload->has_draft)
        XT_TRY(exectime_store_forget_workload(store, workload->draft_name, NULL));
    if (!recorded || !recorded->layers)
        return NULL;
    workload->has_draft = true;
    char devices[XT_MAX_DEVICES_BYTES + 1] = "", apart[XT_MAX_NAME_BYTES + 1];
    for (const xt_layer *layer = recorded->layers; layer; layer = layer->hh.next)
        XT_TRY(xt_devices_add(devices, layer->key.backend, layer->key.device));
    xt_workload_key key = {name, devices, 0};
    xt_store_lock(store);
    /* Layers with and without a count of runs would add up to a false time per run. */
    const xt_workload *stored = xt_workloads_find(store->table.workloads, &key);
    if (stored && stored->layers && !stored->timed_runs != !recorded->timed_runs) {
        name_phase(apart, name, recorded->timed_runs ? "with runs" : "without runs");
        key.name = apart;
    }
    xt_table table = {0};
    exectime_status *status = xt_workloads_add(&table.workloads, &key, recorded);
    if (!status)
        status = xt_store_add_table(store, &table);
    xt_store_unlock(store);
    xt_table_release(&table);
    if (key.name == apart)
        cli_warn("the workload is kept as \"%s\", apart from the earlier one", apart);
    return status;
}

exectime_status *record_workload_draft(record_workload *workload, exectime_store *store,
                                       const xt_workload *recorded)
{
    return replace_draft(workload, store, workload->draft_name, recorded);
}

exectime_status *record_workload_finish(record_workload *workload, exectime_store *store,
                                        const xt_workload *recorded)
{
    return replace_draft(workload, store, workload->name, recorded);
}

/* The process exits next, so nothing is freed. */
static exectime_status *rescue(record_workload *workload, const char *store_path)
{
    exectime_store *store;
    XT_TRY(exectime_store_open(store_path, NULL, &store));
    const xt_workload *draft = store->table.workloads;
    while (draft && strcmp(draft->key.name, workload->draft_name) != 0)
        draft = draft->hh.next;
    if (!draft)
        return NULL;
    xt_workload *copy = NULL;
    XT_TRY(xt_workloads_add(&copy, &draft->key, draft));
    workload->has_draft = true;
    XT_TRY(record_workload_finish(workload, store, copy));
    return exectime_store_save(store);
}

exectime_status *record_workload_begin(record_workload *workload, const char *store_path,
                                       const char *name)
{
    char suffix[32], ended;
    snprintf(suffix, sizeof suffix, "unfinished %08x",
             (unsigned)xt_wall_clock_us() ^ (unsigned)getpid() << 16);
    *workload = (record_workload){.name = name, .rescuer = -1};
    name_phase(workload->draft_name, name, suffix);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return xt_system_error(errno, "cannot make a socket pair");
    pid_t child = fork();
    if (child == 0) {
        /* In another session and not our child, so that a kill of the group or the tree misses it.
         * If it cannot start, the draft only keeps its name. */
        close(ends[0]);
        if (setsid() < 0 || fork() != 0)
            _exit(0);
        prctl(PR_SET_NAME, "record-rescuer");
        _exit(read(ends[1], &ended, 1) == 0 ? cli_fail(rescue(workload, store_path)) : 0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    close(ends[1]);
    workload->rescuer = ends[0];
    return NULL;
}

void record_workload_end(const record_workload *workload)
{
    send(workload->rescuer, "", 1, MSG_NOSIGNAL);
}
