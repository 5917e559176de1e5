/* An observer that passes every call to several. */
#include "libprofiler/base/error.h"
#include "observer/observer.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

typedef struct observer_group observer_group;

/* The group's site, run or token: one of each member's. */
typedef struct bundle {
    observer_group *group;
    struct bundle *prev, *next; /* among the spare ones, or the open tokens of its run */
    struct bundle *run;         /* a token's */
    struct bundle *tokens;      /* a run's, so that those of ops that never end are used again */
    struct bundle *next_made;
    void *parts[];
} bundle;

struct observer_group {
    xt_lock lock; /* guards all lists */
    bundle *spare;
    bundle *made; /* all of them, so that a run that never ended leaks nothing */
    size_t count;
    exectime_observer *members[];
};

/* `run` is NULL, except for a token. */
static bundle *take_bundle(observer_group *group, bundle *run)
{
    xt_lock_take(&group->lock);
    bundle *taken = group->spare;
    if (taken) {
        DL_DELETE(group->spare, taken);
    } else if ((taken = malloc(sizeof *taken + group->count * sizeof(void *)))) {
        LL_PREPEND2(group->made, taken, next_made);
    }
    if (taken) {
        *taken = (bundle){.group = group, .run = run, .next_made = taken->next_made};
        memset(taken->parts, 0, group->count * sizeof(void *));
    }
    if (taken && run)
        DL_PREPEND(run->tokens, taken);
    xt_lock_drop(&group->lock);
    return taken;
}

static void give_back(bundle *used)
{
    observer_group *group = used->group;
    xt_lock_take(&group->lock);
    if (used->run)
        DL_DELETE(used->run->tokens, used);
    DL_CONCAT(group->spare, used->tokens);
    DL_PREPEND(group->spare, used);
    xt_lock_drop(&group->lock);
}

static void release(void *user, void *site)
{
    observer_group *group = user;
    bundle *sites = site;
    for (size_t i = 0; i < group->count; i++)
        exectime_observer_release(group->members[i], sites->parts[i]);
    give_back(sites);
}

static exectime_status *prepare(void *user, const exectime_site_info *info, void **site)
{
    observer_group *group = user;
    bundle *sites = take_bundle(group, NULL);
    if (!sites)
        return xt_no_memory();
    for (size_t i = 0; i < group->count; i++) {
        exectime_site *part;
        exectime_status *status = xt_observer_add_site(group->members[i], info, &part);
        if (status) {
            release(group, sites);
            return status;
        }
        sites->parts[i] = part;
    }
    *site = sites;
    return NULL;
}

static void *run_begin(void *user)
{
    observer_group *group = user;
    bundle *runs = take_bundle(group, NULL);
    bool observed = false;
    for (size_t i = 0; runs && i < group->count; i++) {
        exectime_run *part;
        exectime_observer_run_begin(group->members[i], &part);
        runs->parts[i] = part;
        observed |= part != NULL;
    }
    if (runs && !observed)
        give_back(runs);
    return observed ? runs : NULL;
}

static void finish_run(bundle *runs, void (*finish)(exectime_run *run))
{
    for (size_t i = runs->group->count; i-- > 0;)
        finish(runs->parts[i]);
    give_back(runs);
}

static void run_end(void *run)
{
    finish_run(run, exectime_observer_run_end);
}

static void run_cancel(void *run)
{
    finish_run(run, exectime_observer_run_cancel);
}

static void *op_begin(void *run, void *site)
{
    const bundle *runs = run;
    const bundle *sites = site;
    bundle *tokens = take_bundle(runs->group, run);
    for (size_t i = 0; tokens && i < runs->group->count; i++) {
        exectime_token *part;
        exectime_observer_op_begin(runs->parts[i], sites->parts[i], &part);
        tokens->parts[i] = part;
    }
    return tokens;
}

static void finish_op(const bundle *runs, bundle *tokens,
                      void (*finish)(exectime_run *run, exectime_token *token))
{
    for (size_t i = runs->group->count; i-- > 0;)
        finish(runs->parts[i], tokens->parts[i]);
    give_back(tokens);
}

static void op_end(void *run, void *token)
{
    finish_op(run, token, exectime_observer_op_end);
}

static void op_cancel(void *run, void *token)
{
    finish_op(run, token, exectime_observer_op_cancel);
}

static exectime_status *op_begin_unprepared(void *run, exectime_backend *backend,
                                            const exectime_op *op, void **token)
{
    const bundle *runs = run;
    bundle *tokens = take_bundle(runs->group, run);
    if (!tokens)
        return xt_no_memory();
    for (size_t i = 0; i < runs->group->count; i++) {
        exectime_token *part;
        exectime_status *status =
            exectime_observer_op_begin_unprepared(runs->parts[i], backend, op, &part);
        if (status) {
            op_cancel(run, tokens);
            return status;
        }
        tokens->parts[i] = part;
    }
    *token = tokens;
    return NULL;
}

static void op_credit(void *run, void *token, void *event)
{
    const bundle *runs = run;
    const bundle *tokens = token;
    for (size_t i = 0; i < runs->group->count; i++)
        exectime_observer_op_credit(runs->parts[i], tokens->parts[i], event);
}

static void note_foreign_site(void *run)
{
    const bundle *runs = run;
    for (size_t i = 0; i < runs->group->count; i++)
        xt_run_note_foreign_site(runs->parts[i]);
}

static void destroy(void *user)
{
    observer_group *group = user;
    for (bundle *made = group->made, *next; made; made = next) {
        next = made->next_made;
        free(made);
    }
    xt_lock_destroy(&group->lock);
    free(group);
}

static const exectime_observer_vtable group_vtable = {
    .struct_size = sizeof group_vtable,
    .prepare = prepare,
    .run_begin = run_begin,
    .op_begin = op_begin,
    .op_end = op_end,
    .run_end = run_end,
    .op_credit = op_credit,
    .release = release,
    .destroy = destroy,
    .op_cancel = op_cancel,
    .run_cancel = run_cancel,
};

exectime_status *exectime_observer_group_new(exectime_observer *const *members, size_t count,
                                             exectime_observer **group)
{
    if (group)
        *group = NULL;
    if (!group || (count && !members))
        return xt_null_argument(__func__);
    observer_group *made = calloc(1, sizeof *made + count * sizeof(exectime_observer *));
    if (!made)
        return xt_no_memory();
    xt_lock_init(&made->lock);
    for (size_t i = 0; i < count; i++)
        if (members[i])
            made->members[made->count++] = members[i];
    exectime_status *status = exectime_observer_new(&group_vtable, made, group);
    if (status)
        destroy(made);
    else
        (*group)->extras = (xt_observer_extras){.note_foreign_site = note_foreign_site,
                                                .op_begin_unprepared = op_begin_unprepared};
    return status;
}
