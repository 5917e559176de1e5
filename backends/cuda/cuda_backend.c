#include "backends/cuda/listener.h"
#include "backends/cuda/timer.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <exectime/cuda.h>

#include "libprofiler/base/fork.h"

static xt_mutex mutex = XT_MUTEX_INIT; /* for the count, and all use of CUPTI */
static size_t backend_count;
static atomic_bool attached;
/* CUDA does not survive a fork, so a child leaves CUPTI, and the mutex, alone. */
static atomic_bool forked;

static void note_fork(void)
{
    atomic_store(&forked, true);
    atomic_store(&attached, false);
}

static void watch_forks(void)
{
    xt_on_fork_in_child(note_fork);
}

bool xt_cuda_is_attached(void)
{
    return atomic_load_explicit(&attached, memory_order_relaxed);
}

void xt_cuda_try_to_collect(void)
{
    if (atomic_load(&forked) || !xt_mutex_try_lock(&mutex))
        return;
    if (xt_cuda_is_attached())
        xt_cuda_collect();
    xt_mutex_unlock(&mutex);
}

static exectime_status *lock(void)
{
    XT_ONCE(watch_forks);
    if (atomic_load(&forked))
        return xt_error(EXECTIME_ERROR_TIMER, "CUDA cannot be timed in a child that was forked "
                                              "after CUDA had started: use spawn or exec");
    xt_mutex_lock(&mutex);
    return NULL;
}

/* These three need the mutex. */

static exectime_status *attach(void)
{
    xt_cuda_failure failure;
    if (!xt_cuda_is_attached() && !xt_cuda_attach(&xt_cuda_timer_client, &failure))
        return xt_error(EXECTIME_ERROR_TIMER, "%s", failure.text);
    atomic_store(&attached, true);
    return NULL;
}

static void detach(void)
{
    if (atomic_exchange(&attached, false))
        xt_cuda_detach();
}

static exectime_status *open_device(int ordinal, char *name)
{
    xt_cuda_failure failure;
    if (!xt_cuda_load(&failure))
        return xt_error(EXECTIME_ERROR_TIMER, "%s", failure.text);
    int count = 0;
    CUresult result = xt_nvidia.cuInit(0);
    if (result || (result = xt_nvidia.cuDeviceGetCount(&count)))
        return xt_error(EXECTIME_ERROR_TIMER,
                        "the NVIDIA driver finds no GPU that it can use (CUDA error %d): check "
                        "nvidia-smi and CUDA_VISIBLE_DEVICES",
                        (int)result);
    CUdevice device;
    if (xt_nvidia.cuDeviceGet(&device, ordinal) ||
        xt_nvidia.cuDeviceGetName(name, XT_MAX_NAME_BYTES, device))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "there is no CUDA device %d: this process sees %d, counted from 0", ordinal,
                        count);
    xt_name_repair(name);
    XT_TRY(attach());
    backend_count++;
    return NULL;
}

static void close_device(void *device)
{
    free(device);
    if (atomic_load(&forked))
        return;
    xt_mutex_lock(&mutex);
    if (--backend_count == 0)
        detach();
    xt_mutex_unlock(&mutex);
}

exectime_status *exectime_cuda_backend_new(const char *id, int device, exectime_backend **backend)
{
    if (!backend)
        return xt_null_argument(__func__);
    *backend = NULL;
    char name[XT_MAX_NAME_BYTES + 1] = "";
    XT_TRY(lock());
    exectime_status *status = open_device(device, name);
    xt_mutex_unlock(&mutex);
    XT_TRY(status);

    xt_timed_device *timed = calloc(1, sizeof *timed);
    exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = id ? id : "cuda",
        .device = name,
        .timer = &xt_cuda_timer,
        .user = timed,
        .destroy = close_device,
    };
    if (timed) {
        timed->open_timers = xt_cuda_open_timers;
        atomic_init(&timed->clock_offset, XT_NO_CLOCK_OFFSET);
    }
    status = timed ? exectime_backend_new(&options, backend)
                   : xt_error(EXECTIME_ERROR_MEMORY, "out of memory");
    if (status)
        close_device(timed);
    return status;
}

exectime_status *exectime_cuda_attach(void)
{
    XT_TRY(lock());
    exectime_status *status =
        backend_count ? attach()
                      : xt_error(EXECTIME_ERROR_ARGUMENT, "%s: there is no CUDA backend", __func__);
    xt_mutex_unlock(&mutex);
    return status;
}

void exectime_cuda_detach(void)
{
    if (atomic_load(&forked))
        return;
    xt_mutex_lock(&mutex);
    detach();
    xt_mutex_unlock(&mutex);
}

exectime_status *exectime_cuda_listen(const exectime_cuda_listener *listener)
{
    XT_TRY(lock());
    xt_cuda_failure failure;
    bool listens =
        xt_cuda_load(&failure) && xt_cuda_listen(listener, xt_cuda_reader_for(listener), &failure);
    xt_mutex_unlock(&mutex);
    return listens ? NULL : xt_error(EXECTIME_ERROR_TIMER, "%s", failure.text);
}

bool exectime_cuda_start_recording(void)
{
    if (atomic_load(&forked))
        return false;
    xt_mutex_lock(&mutex);
    bool started = xt_cuda_start_recording();
    xt_mutex_unlock(&mutex);
    return started;
}

void exectime_cuda_stop_recording(void)
{
    if (atomic_load(&forked))
        return;
    xt_mutex_lock(&mutex);
    xt_cuda_stop_recording();
    xt_mutex_unlock(&mutex);
}

bool exectime_cuda_is_recording(void)
{
    if (atomic_load(&forked))
        return false;
    if (!xt_mutex_try_lock(&mutex))
        return true;
    bool is_recording = xt_cuda_is_recording();
    xt_mutex_unlock(&mutex);
    return is_recording;
}

exectime_cuda_progress exectime_cuda_get_progress(bool collect)
{
    if (atomic_load(&forked))
        return (exectime_cuda_progress){0};
    if (collect && xt_nvidia.cupti_version)
        xt_cuda_collect();
    return xt_activity_progress();
}
