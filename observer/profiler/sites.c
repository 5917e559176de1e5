/* Preparing sites: their keys, which sites with the same op share, and their warm-up. */
#include "libprofiler/base/error.h"
#include "libprofiler/model/backend.h"
#include "observer/profiler/profiler.h"
#include "store/device_choice.h"

/* Kept until the profiler is freed, since samples may be pending after their site has gone. */
typedef struct xt_known_key {
    xt_numbered_key numbered;
    UT_hash_handle hh;
    char packed[]; /* size, work, series key and shape */
} xt_known_key;

typedef struct xt_shared_warmup {
    xt_warmup warmup;
    UT_hash_handle hh;
    char packed[]; /* the backend's address, the op's name and its label */
} xt_shared_warmup;

static xt_known_key *pack_key(const xt_key *key, uint64_t work, size_t *length)
{
    uint64_t numbers[] = {key->size, work};
    char series[XT_PACKED_KEY_SIZE];
    size_t series_length = xt_series_key_pack(&key->series, series);
    *length = sizeof numbers + series_length + strlen(key->shape) + 1;
    xt_known_key *known = calloc(1, sizeof *known + *length);
    if (!known)
        return NULL;
    char *packed_series = mempcpy(known->packed, numbers, sizeof numbers);
    char *shape = mempcpy(packed_series, series, series_length);
    stpcpy(shape, key->shape);
    known->numbered.key = (xt_key){xt_series_key_unpack(packed_series), key->size, shape};
    known->numbered.work = work;
    return known;
}

static exectime_status *number_key(exectime_profiler *profiler, const xt_key *key, uint64_t work,
                                   const xt_numbered_key **numbered)
{
    size_t length;
    xt_known_key *fresh = pack_key(key, work, &length);
    if (!fresh)
        return xt_no_memory();
    xt_known_key *known;
    pthread_mutex_lock(&profiler->mutex);
    HASH_FIND(hh, profiler->keys, fresh->packed, length, known);
    if (known) {
        free(fresh);
    } else {
        fresh->numbered.number = HASH_COUNT(profiler->keys);
        HASH_ADD_KEYPTR(hh, profiler->keys, fresh->packed, length, fresh);
        known = XT_HASH_KEEP(fresh);
    }
    pthread_mutex_unlock(&profiler->mutex);
    if (!known)
        return xt_no_memory();
    *numbered = &known->numbered;
    return NULL;
}

static exectime_status *share_warmup(exectime_profiler *profiler, const exectime_site_info *info,
                                     xt_warmup **warmup)
{
    uintptr_t backend = (uintptr_t)info->backend;
    const char *label = info->op->label ? info->op->label : "";
    size_t length = sizeof backend + strlen(info->op->name) + strlen(label) + 2;
    xt_shared_warmup *fresh = calloc(1, sizeof *fresh + length);
    if (!fresh)
        return xt_no_memory();
    stpcpy(stpcpy(mempcpy(fresh->packed, &backend, sizeof backend), info->op->name) + 1, label);
    xt_shared_warmup *known;
    pthread_mutex_lock(&profiler->mutex);
    HASH_FIND(hh, profiler->shared_warmups, fresh->packed, length, known);
    if (known) {
        free(fresh);
    } else {
        HASH_ADD_KEYPTR(hh, profiler->shared_warmups, fresh->packed, length, fresh);
        known = XT_HASH_KEEP(fresh);
    }
    pthread_mutex_unlock(&profiler->mutex);
    if (!known)
        return xt_no_memory();
    *warmup = &known->warmup;
    return NULL;
}

void xt_profiler_free_keys(exectime_profiler *profiler)
{
    XT_HASH_FREE(profiler->keys, free);
    XT_HASH_FREE(profiler->shared_warmups, free);
}

static xt_key key_of(const exectime_site_info *info)
{
    return (xt_key){
        .series = {.backend = info->backend->id,
                   .device = info->backend->device,
                   .name = info->to ? info->to->id : info->op->name,
                   .to_device = info->to ? info->to->device : "",
                   .transfer = info->to != NULL,
                   .quantized = info->op->quantized},
        .size = info->op->size,
        .shape = info->shape ? info->shape : "",
    };
}

exectime_status *xt_profiler_prepare(void *user, const exectime_site_info *info, void **site)
{
    exectime_profiler *profiler = user;
    xt_key key = key_of(info);
    xt_span_pool *pool;
    const xt_numbered_key *numbered;
    const exectime_timer_vtable *timer;
    void *timer_user;
    xt_warmup *shared = NULL;
    XT_TRY(xt_key_check(&key));
    XT_TRY(exectime_backend_timer(info->timed_by, &timer, &timer_user));
    XT_TRY(xt_span_pool_find(&profiler->tracker, info->timed_by, timer, &pool));
    if (info->unprepared && profiler->options.warmup_runs)
        XT_TRY(share_warmup(profiler, info, &shared));
    XT_TRY(number_key(profiler, &key, info->op->work, &numbered));
    XT_TRY(xt_store_register(profiler->store, key.series.backend, &key.series.device));
    if (info->to)
        XT_TRY(xt_store_register(profiler->store, info->to->id, &key.series.to_device));
    xt_profiled_site *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    made->key = numbered;
    made->pool = pool;
    made->warmup = shared ? shared : &made->own_warmup;
    atomic_init(&made->last_warmup_run, profiler->options.warmup_runs ? UINT64_MAX : 0);
    *site = made;
    return NULL;
}

/* A run that began before the last warm-up run warms up too: it may be what compiles the kernel. */
bool xt_site_warms_up(exectime_profiler *profiler, xt_profiled_site *site, uint64_t run_number)
{
    pthread_mutex_lock(&profiler->mutex);
    xt_warmup *warmup = site->warmup;
    if (warmup->runs_seen < profiler->options.warmup_runs && run_number > warmup->newest_run_seen) {
        warmup->newest_run_seen = run_number;
        warmup->runs_seen++;
    }
    if (warmup->runs_seen == profiler->options.warmup_runs)
        atomic_store(&site->last_warmup_run, warmup->newest_run_seen);
    bool warms_up = run_number <= warmup->newest_run_seen;
    pthread_mutex_unlock(&profiler->mutex);
    return warms_up;
}
