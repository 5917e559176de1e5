#include "backends/cuda/timer.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <exectime/cuda.h>

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for the count, and all use of CUPTI */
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
    pthread_atfork(NULL, NULL, note_fork);
}

bool xt_cuda_is_attached(void)
{
    return atomic_load_explicit(&attached, memory_order_relaxed);
}

void xt_cuda_try_to_collect(void)
{
    if (atomic_load(&forked) || pthread_mutex_trylock(&mutex))
        return;
    if (xt_cuda_is_attached())
        xt_cuda_collect();
    pthread_mutex_unlock(&mutex);
}

static exectime_status *lock(void)
{
    if (atomic_load(&forked))
        return xt_error(EXECTIME_ERROR_TIMER, "CUDA cannot be timed in a child that was forked "
                                              "after CUDA had started: use spawn or exec");
    pthread_mutex_lock(&mutex);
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
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    xt_cuda_failure failure;
    if (!xt_cuda_load(&failure))
        return xt_error(EXECTIME_ERROR_TIMER, "%s", failure.text);
    pthread_once(&once, watch_forks);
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
    pthread_mutex_lock(&mutex);
    if (--backend_count == 0)
        detach();
    pthread_mutex_unlock(&mutex);
}

exectime_status *exectime_cuda_backend_new(const char *id, int device, exectime_backend **backend)
{
    if (!backend)
        return xt_null_argument(__func__);
    *backend = NULL;
    char name[XT_MAX_NAME_BYTES + 1] = "";
    XT_TRY(lock());
    exectime_status *status = open_device(device, name);
    pthread_mutex_unlock(&mutex);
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
    pthread_mutex_unlock(&mutex);
    return status;
}

void exectime_cuda_detach(void)
{
    if (atomic_load(&forked))
        return;
    pthread_mutex_lock(&mutex);
    detach();
    pthread_mutex_unlock(&mutex);
}
