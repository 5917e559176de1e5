// The GPU as a run needs it: CUPTI through libexectime-cuda, two events, and the memory in use.
#ifndef EXECTIME_TORCH_GPU_HPP
#define EXECTIME_TORCH_GPU_HPP

#include <c10/core/Allocator.h>
#include <exectime/cuda.h>
#if PYTORCH_VERSION >= 209
#include <c10/core/CachingDeviceAllocator.h>
#endif

#include <dlfcn.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

namespace exectime_torch
{

// Made once CUPTI has loaded the driver, and never destroyed.
struct Cuda {
    void *ours;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

#define OURS(name)                                                                                 \
    decltype(&exectime_cuda_##name) name =                                                         \
        reinterpret_cast<decltype(name)>(dlsym(ours, "exectime_cuda_" #name))
#define DRIVER(name, ...)                                                                          \
    int (*name)(__VA_ARGS__) = reinterpret_cast<int (*)(__VA_ARGS__)>(dlsym(driver, #name))
    OURS(start_recording);
    OURS(stop_recording);
    OURS(is_recording);
    OURS(get_progress);
    DRIVER(cuCtxGetCurrent, void **context);
    DRIVER(cuCtxSetCurrent, void *context);
    DRIVER(cuDevicePrimaryCtxRetain, void **context, int device);
    DRIVER(cuEventCreate, void **event, unsigned flags);
    DRIVER(cuEventElapsedTime, float *ms, void *first, void *last);
    DRIVER(cuEventRecord, void *event, void *stream);
    DRIVER(cuStreamIsCapturing, void *stream, int *status);
    DRIVER(cuThreadExchangeStreamCaptureMode, int *mode);
#undef OURS
#undef DRIVER
};

// A run goes on after its call has returned. Events give its time without waiting, also when it is
// queued behind other runs. An error of CUDA is left for the program's own next call to raise.
class Stopwatches
{
public:
    struct Watch {
        int device = -1;
        void *context = nullptr;
        void *events[2] = {};
    };

    explicit Stopwatches(const Cuda &cuda) : cuda(cuda)
    {
    }

    Watch take(int device)
    {
        std::lock_guard<std::mutex> lock(mutex);
        Device &known = devices[device];
        if (!known.spares.empty()) {
            Watch spare = known.spares.back();
            known.spares.pop_back();
            return spare;
        }
        if (!known.context && cuda.cuDevicePrimaryCtxRetain(&known.context, device))
            return {};
        Watch made = {device, known.context};
        InContext entered(cuda, made.context);
        bool failed =
            cuda.cuEventCreate(&made.events[0], 0) || cuda.cuEventCreate(&made.events[1], 0);
        return failed ? Watch{} : made;
    }

    void give_back(Watch &watch)
    {
        std::lock_guard<std::mutex> lock(mutex);
        if (watch.device >= 0)
            devices[watch.device].spares.push_back(std::exchange(watch, {}));
    }

    // False if the stream is being captured.
    bool press(const Watch &watch, int event, void *stream) const
    {
        if (watch.device < 0)
            return false;
        InContext entered(cuda, watch.context);
        int is_capturing = 0;
        return !cuda.cuStreamIsCapturing(stream, &is_capturing) && !is_capturing &&
               !cuda.cuEventRecord(watch.events[event], stream);
    }

    // In nanoseconds once the GPU has got that far, and negative after an error.
    std::optional<int64_t> read(const Watch &watch) const
    {
        constexpr int not_ready = 600, relaxed = 2;
        InContext entered(cuda, watch.context);
        // In the usual mode, asking would spoil another thread's capture.
        int mode = relaxed;
        cuda.cuThreadExchangeStreamCaptureMode(&mode);
        float ms = 0;
        int result = cuda.cuEventElapsedTime(&ms, watch.events[0], watch.events[1]);
        cuda.cuThreadExchangeStreamCaptureMode(&mode);
        if (result == not_ready)
            return {};
        return result ? -1 : int64_t(1e6 * ms);
    }

private:
    struct InContext {
        const Cuda &cuda;
        void *before = nullptr;
        bool differs;

        InContext(const Cuda &cuda, void *context) : cuda(cuda)
        {
            differs = !cuda.cuCtxGetCurrent(&before) && before != context;
            if (differs)
                cuda.cuCtxSetCurrent(context);
        }

        ~InContext()
        {
            if (differs)
                cuda.cuCtxSetCurrent(before);
        }
    };

    struct Device {
        void *context = nullptr;
        std::vector<Watch> spares;
    };

    const Cuda &cuda;
    std::mutex mutex;
    std::unordered_map<int, Device> devices;
};

// Only for PyTorch's native allocator, which answers without calling CUDA. 0 if it cannot tell.
inline int64_t gpu_bytes_in_use(int device)
{
#if PYTORCH_VERSION >= 209
    static auto *allocator = dynamic_cast<c10::DeviceAllocator *>(c10::GetAllocator(c10::kCUDA));
    if (allocator)
        return allocator->getDeviceStats(c10::DeviceIndex(device)).allocated_bytes[0].current;
#endif
    return 0;
}

} // namespace exectime_torch

#endif
