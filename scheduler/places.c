/* Which backends a plan may use, and which of them is the host. */
#include "libprofiler/base/error.h"
#include "scheduler/problem.h"
#include "store/device_choice.h"

#include <stdio.h>

static exectime_status *add_place(xt_problem *problem, const char *name, xt_arena *names)
{
    char *copy;
    if (!XT_ARENA_NEW(names, copy, strlen(name) + 1))
        return xt_no_memory();
    stpcpy(copy, name);
    problem->places[problem->place_count++] = copy;
    return NULL;
}

/* "cpu" and "cpu@Pixel 8" may be one place. `*found` is XT_NONE if the name is new. */
static exectime_status *find_place(const xt_problem *problem, const char *name, size_t *found)
{
    *found = XT_NONE;
    xt_device_choice wanted;
    xt_device_choice other;
    if (!name)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a backend's name is NULL");
    XT_TRY(xt_choose_device_to_query(problem->store, name, &wanted));
    XT_TRY(xt_backend_id_check(wanted.id));
    XT_TRY(xt_text_check(wanted.device, XT_MAX_NAME_BYTES, "the device's name"));
    for (size_t i = 0; i < problem->place_count; i++) {
        XT_TRY(xt_choose_device_to_query(problem->store, problem->places[i], &other));
        if (strcmp(wanted.id, other.id) == 0 && strcmp(wanted.device, other.device) == 0)
            *found = i;
    }
    return NULL;
}

exectime_status *xt_problem_find_backend(const xt_problem *problem, const char *name,
                                         size_t *backend)
{
    xt_store_lock(problem->store);
    exectime_status *status = find_place(problem, name, backend);
    xt_store_unlock(problem->store);
    if (status || *backend < problem->backend_count)
        return status;
    char known[512] = "";
    for (size_t i = 0; i < problem->backend_count; i++) {
        size_t length = strlen(known);
        snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "", problem->places[i]);
    }
    return xt_error(EXECTIME_ERROR_ARGUMENT, "%s is not one of the plan's backends (%s)", name,
                    known);
}

static exectime_status *add_backend(xt_problem *problem, const char *name, bool may_repeat,
                                    xt_arena *names)
{
    size_t found;
    XT_TRY(find_place(problem, name, &found));
    if (found != XT_NONE)
        return may_repeat ? NULL
                          : xt_error(EXECTIME_ERROR_ARGUMENT, "backend %s is listed twice", name);
    if (problem->place_count == XT_MAX_BACKENDS)
        return xt_error(EXECTIME_ERROR_LIMIT, "a plan can use at most %d backends: name fewer",
                        XT_MAX_BACKENDS);
    return add_place(problem, name, names);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static exectime_status *add_all_backends(xt_problem *problem, xt_arena *names)
{
    for (const xt_device_index *id = problem->store->table.backends; id; id = id->hh.next)
        XT_TRY(add_backend(problem, id->id, true, names));
    for (const xt_device_index *id = problem->store->registered; id; id = id->hh.next)
        XT_TRY(add_backend(problem, id->id, true, names));
    if (!problem->place_count)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the store has no backends, and none was named");
    qsort(problem->places, problem->place_count, sizeof *problem->places, compare_names);
    return NULL;
}

static exectime_status *find_places(xt_problem *problem, const exectime_plan_options *options,
                                    xt_arena *names)
{
    if (!options->backend_count)
        XT_TRY(add_all_backends(problem, names));
    for (size_t i = 0; i < options->backend_count; i++)
        XT_TRY(add_backend(problem, options->backends[i], false, names));
    problem->backend_count = problem->place_count;
    problem->host = XT_NONE;
    if (!options->host)
        return NULL;
    XT_TRY(xt_error_within(find_place(problem, options->host, &problem->host), "the host"));
    if (problem->host != XT_NONE)
        return NULL;
    problem->host = problem->place_count;
    return add_place(problem, options->host, names);
}

exectime_status *xt_problem_find_places(xt_problem *problem, const exectime_plan_options *options,
                                        xt_arena *names)
{
    if (options->backend_count && !options->backends)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "there is a count of backends and no array");
    if (!XT_ARENA_NEW(names, problem->places, XT_MAX_BACKENDS + 1))
        return xt_no_memory();
    xt_store_lock(problem->store);
    exectime_status *status = find_places(problem, options, names);
    xt_store_unlock(problem->store);
    return status;
}
