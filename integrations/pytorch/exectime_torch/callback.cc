// What live.py calls. Python holds each session and run in a capsule, which frees it even if Ctrl-C
// comes between two lines.
#include "detour.hpp"
#include "session.hpp"

namespace exectime_torch
{
namespace
{

struct Held {
    std::shared_ptr<Model> model; // first, so that Python can pass it on
    std::shared_ptr<Session> session;
};

// A child has its parent's locks, and no CUDA.
void start_afresh()
{
    forks++;
    callbacks = new Callbacks;
    the_gpu = nullptr;
    HostMemory::get().start_afresh();
}
const int watches_forks = (HostMemory::get(), pthread_atfork(nullptr, nullptr, start_afresh));

void free_session(Object *capsule)
{
    delete static_cast<Held *>(PyCapsule_GetPointer(capsule, nullptr));
}

void free_run(Object *capsule)
{
    auto *timing = static_cast<Timing *>(PyCapsule_GetPointer(capsule, nullptr));
    timing->session->end(*timing, nullptr);
    delete timing;
}

} // namespace

#define FOR_PYTHON extern "C" __attribute__((visibility("default")))

// These need the GIL.

FOR_PYTHON Object *exectime_torch_make_detours(Object *modules, Object *eval_frame_setter,
                                               Object *module_class)
{
    return make_detours(modules, eval_frame_setter, module_class);
}

FOR_PYTHON void exectime_torch_detour_slot(Object *type, bool on)
{
    detour_slot(type, on);
}

FOR_PYTHON void exectime_torch_always_follow_layers()
{
    always_follows = true;
}

FOR_PYTHON void exectime_torch_count_host_memory(bool on)
{
    HostMemory::get().count(on);
}

// `sample_every` is 0 for the default.
FOR_PYTHON Object *exectime_torch_session_new(const char *identity, const char *host,
                                              int64_t weight_bytes, bool with_ops,
                                              uint64_t sample_every)
{
    auto session = make_left_to_parent<Session>();
    session->identity = identity;
    session->backends = {host};
    session->weight_bytes = weight_bytes;
    session->model->with_ops = with_ops;
    session->times_every_run = sample_every == 1;
    session->drops_cold_runs = sample_every == 0;
    return PyCapsule_New(new Held{session->model, session}, nullptr, free_session);
}

FOR_PYTHON void exectime_torch_add_layer(Held *held, const void *module, const char *path,
                                         const char *label, const char *kind)
{
    Model &model = *held->model;
    const Layer *layer = Layer::named(path, label, kind);
    model.layers.emplace(path, layer);
    model.places[module].push_back(layer);
}

FOR_PYTHON const exectime_cuda_listener *exectime_torch_listener()
{
    return &listener;
}

// Once the listener listens.
FOR_PYTHON void exectime_torch_use_gpus(Held *held, void *library, const char *const *names,
                                        size_t count, bool polls_memory)
{
    if (!the_gpu)
        the_gpu = new Gpu{{library}};
    {
        std::lock_guard<std::mutex> lock(the_gpu.load()->mutex);
        the_gpu.load()->model = held->model;
    }
    Session &session = *held->session;
    std::lock_guard<std::mutex> lock(session.mutex);
    session.backends.resize(1);
    session.backends.insert(session.backends.end(), names, names + count);
    session.polls_memory = polls_memory;
}

FOR_PYTHON Object *exectime_torch_run_new(Held *held)
{
    return PyCapsule_New(new Timing{nullptr, held->session}, nullptr, free_run);
}

// These do not.

// -1 during a capture, and else whether its ops are timed.
FOR_PYTHON int exectime_torch_run_begin(Timing *timing, bool is_timed, bool is_step, int device,
                                        void *stream) noexcept
try {
    return timing->session->begin(*timing, is_timed, is_step, device, stream)
               ? timing->run->is_timed
               : -1;
} catch (const std::bad_alloc &) {
    timing->is_left_out = true;
    return 0;
}

FOR_PYTHON unsigned exectime_torch_run_end(Timing *timing, const char *workload, bool is_left_out,
                                           int64_t items, int64_t context) noexcept
{
    timing->is_left_out |= is_left_out;
    timing->items = items;
    timing->context = context;
    return timing->session->end(*timing, workload);
}

// `troubles` gets those of all runs so far, and `unfinished` while some wait for the GPU.
FOR_PYTHON exectime_status *exectime_torch_collect(Held *held, exectime_store *store,
                                                   bool holds_nothing_back,
                                                   unsigned *troubles) noexcept
try {
    exectime_status *status = nullptr;
    size_t left = held->session->collect(store, holds_nothing_back, &status);
    *troubles = held->session->troubles | (left ? unfinished : 0);
    return status;
} catch (const std::exception &error) {
    return exectime_status_new(EXECTIME_ERROR_MEMORY, error.what());
}

FOR_PYTHON void exectime_torch_close(Held *held) noexcept
{
    held->session->close();
}

} // namespace exectime_torch
