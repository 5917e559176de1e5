// Which run each thread works for, and noting its layers and ops there.
//
// A thread owns a share of its run. A run that ends elsewhere, or never, only stops taking notes,
// and the thread lets go of it at its next op.
#ifndef EXECTIME_TORCH_THREADS_HPP
#define EXECTIME_TORCH_THREADS_HPP

#include "run.hpp"

#include <ATen/SequenceNumber.h>
#include <c10/core/GradMode.h>

#include <cstring>

// Its header takes as long to compile as all the rest.
namespace torch::autograd
{
TORCH_API int get_current_graph_task_id();
}

namespace exectime_torch
{

inline bool is_in_backward()
{
    return torch::autograd::get_current_graph_task_id() != -1;
}

// PyTorch hands a thread's callback on to the threads of its backward pass. The callback's handle
// tells those whose work they do.
struct Callbacks {
    std::mutex mutex;
    std::unordered_map<at::CallbackHandle, std::weak_ptr<Run>> runs;
};
inline Callbacks *callbacks = new Callbacks; // PyTorch's threads may outlive main

inline std::unique_ptr<at::ObserverContext> on_op_begin(const at::RecordFunction &) noexcept;
inline void on_op_end(const at::RecordFunction &, at::ObserverContext *) noexcept;

struct Binding {
    std::shared_ptr<Run> run;
    int32_t call = no_call;
};

// Where a thread was before it entered a module or a compiled kernel.
struct Outer {
    const Run *run;
    const Layer *layer;
    int32_t call, opened;
};

struct Thread : Binding {
    const Model *model = nullptr; // while it is inside a module's call
    const Layer *layer = &outside_model;
    at::CallbackHandle callback = 0;
    bool is_borrowed = false;                 // for one op
    const at::RecordFunction *leaf = nullptr; // which has turned off the callback until it ends
    uint32_t launch_count = 0;
    uint32_t op_count = 0;
    uint32_t sample_count = 0;
    std::vector<Outer> kernels;
    Binding before_capture;

    Run *open_run() const
    {
        return run && run->is_open() ? run.get() : nullptr;
    }

    // Returns the binding that it had.
    Binding bind(Binding next)
    {
        if (next.run && !next.run->is_open())
            next = {};
        if (next.run != run) {
            remove_callback();
            // Without ops, only a backward pass needs it.
            if (next.run &&
                (next.run->model->with_ops || (next.run->is_step && c10::GradMode::is_enabled())))
                add_callback(next.run);
        }
        return std::exchange(static_cast<Binding &>(*this), std::move(next));
    }

    bool borrow()
    {
        std::lock_guard<std::mutex> lock(callbacks->mutex);
        for (const auto &entry : at::get_record_function_tls_().sorted_tls_callbacks_) {
            auto found = callbacks->runs.find(entry.handle_);
            if (found != callbacks->runs.end() && (run = found->second.lock()) && run->is_open()) {
                callback = entry.handle_;
                return is_borrowed = true;
            }
        }
        run = nullptr;
        return false;
    }

    // The next four need the run's mutex.

    Place place()
    {
        Stage stage = forward;
        if (run->is_step && is_in_backward()) {
            run->has_backward = run->is_after_backward = true;
            stage = backward;
        } else if (run->is_after_backward) {
            run->is_after_backward = !model;
            stage = model ? forward : optimizer;
        }
        return {layer, call, stage};
    }

    void note_stay(const Place &here)
    {
        std::vector<Stay> &stays = run->notes.stays;
        if (!stays.empty() && stays.back().layer == layer && stays.back().stage == here.stage)
            return;
        stays.push_back({layer, here.stage, now_ns(), 0});
        auto &origins = run->notes.origins[at::RecordFunction::currentThreadId()];
        int64_t number = int64_t(at::sequence_number::peek());
        if (origins.empty() || origins.back().first != number)
            origins.emplace_back(number, layer);
        origins.back().second = layer;
    }

    int32_t open_call(const Node *node, const Place &here)
    {
        run->notes.calls.push_back({node, here, 0, 0});
        run->notes.calls.back().began_ns = now_ns();
        return call = int32_t(run->notes.calls.size() - 1);
    }

    void close_call(int32_t index, int64_t ended_ns)
    {
        if (size_t(index) < run->notes.calls.size())
            run->notes.calls[index].ended_ns = ended_ns;
    }

    // With a node, its time is a sample.
    Outer enter(const Layer *inner, const Node *node) noexcept
    {
        Outer outer = {open_run(), std::exchange(layer, inner), call, no_call};
        try {
            if (!outer.run)
                return outer;
            std::lock_guard<std::mutex> lock(run->mutex);
            if (run->has_room()) {
                Place here = place();
                note_stay(here);
                outer.opened = node ? open_call(node, here) : no_call;
            }
        } catch (const std::bad_alloc &) {
            run->troubles |= too_long;
        }
        return outer;
    }

    void leave(const Outer &outer, bool succeeded) noexcept
    try {
        layer = outer.layer;
        if (!outer.run || outer.run != open_run())
            return;
        int64_t ended_ns = outer.opened != no_call && succeeded ? now_ns() : 0;
        call = outer.call;
        std::lock_guard<std::mutex> lock(run->mutex);
        if (!run->has_room())
            return;
        close_call(outer.opened, ended_ns);
        if (run->notes.stays.empty() || run->notes.stays.back().layer != layer)
            note_stay(place());
    } catch (const std::bad_alloc &) {
        run->troubles |= too_long;
    }

private:
    void add_callback(const std::shared_ptr<Run> &given)
    {
        callback = at::addThreadLocalCallback(
            at::RecordFunctionCallback(on_op_begin, on_op_end)
                .needsInputs(given->model->with_ops)
                .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
        std::lock_guard<std::mutex> lock(callbacks->mutex);
        callbacks->runs[callback] = given;
    }

    void remove_callback()
    {
        at::CallbackHandle handle = std::exchange(callback, 0);
        leaf = nullptr;
        if (std::exchange(is_borrowed, false) || !handle)
            return;
        // PyTorch may have swapped the thread's callbacks since, and warns of an unknown one.
        const auto &entries = at::get_record_function_tls_().sorted_tls_callbacks_;
        if (std::any_of(entries.begin(), entries.end(),
                        [&](const auto &entry) { return entry.handle_ == handle; }))
            at::removeCallback(handle);
        std::lock_guard<std::mutex> lock(callbacks->mutex);
        callbacks->runs.erase(handle);
    }
};
inline thread_local Thread this_thread;

struct OpenOp : at::ObserverContext {
    Thread *thread;
    Outer outer;
    const Node *node;
    bool has_borrowed;
    uint32_t launch_count, op_count, sample_count; // the thread's, before it
};

// Autograd calls each node of a backward pass inside an op of this name.
inline bool is_engine(const at::RecordFunction &function)
{
    const char *name = function.name();
    return name[0] == 'a' && name[1] == 'u' && std::strncmp(name, "autograd::engine", 16) == 0;
}

// A backward op counts for the layer of its forward op. So does what follows it in the engine, such
// as adding up its gradients.
inline void go_to_origin(Thread &thread, Run &run, const at::RecordFunction &function)
{
    std::lock_guard<std::mutex> lock(run.mutex);
    if (!run.has_room())
        return;
    thread.layer = run.backward_layer = run.origin_of(function.forwardThreadId(), function.seqNr());
    if (size_t(thread.call) < run.notes.calls.size()) {
        Call &engine = run.notes.calls[thread.call];
        engine.place.layer = thread.layer;
        if (!run.model->with_ops)
            engine.node = thread.layer->kind;
    }
    thread.note_stay(thread.place());
}

// Null for an op that gives no sample.
inline Node *find_node(Thread &thread, Run &run, const at::RecordFunction &function)
{
    Signature signature(function);
    if (!signature.is_real)
        return nullptr;
    if (signature.names_other_device || (signature.names_gpu && run.gpu < 0 && !run.is_capture))
        run.troubles |= signature.names_gpu ? unseen_gpu : other_device;
    Node *node = run.model->nodes.find(function, signature);
    thread.op_count++;
    if (node->is_leaf.load(std::memory_order_relaxed)) {
        thread.leaf = &function;
        at::disableCallback(thread.callback);
    }
    return node->launches.load(std::memory_order_relaxed) || thread.is_borrowed ? node : nullptr;
}

inline std::unique_ptr<at::ObserverContext> on_op_begin(const at::RecordFunction &function) noexcept
try {
    Thread &thread = this_thread;
    bool borrows = !thread.open_run();
    if (borrows && thread.is_borrowed)
        return nullptr;
    if (borrows)
        thread.bind({});
    if (function.isAsync() || (borrows && !thread.borrow()))
        return nullptr;
    Run &run = *thread.run;
    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION && function.seqNr() >= 0)
        go_to_origin(thread, run, function);
    bool engine = is_engine(function);
    const Node *node = nullptr;
    if (run.model->with_ops)
        node = find_node(thread, run, function);
    else if (engine || (thread.call == no_call && !thread.model))
        node = outside_model.kind;
    if (!node && !borrows)
        return nullptr;
    auto open = std::make_unique<OpenOp>();
    open->thread = &thread;
    open->node = node;
    open->has_borrowed = borrows;
    open->launch_count = thread.launch_count;
    open->op_count = thread.op_count;
    open->sample_count = thread.sample_count;
    const Layer *layer = thread.layer;
    if (engine) {
        std::lock_guard<std::mutex> lock(run.mutex);
        layer = run.backward_layer;
    }
    open->outer = thread.enter(layer, node);
    return open;
} catch (...) { // A tensor that will not tell its shape must not fail the model.
    if (this_thread.is_borrowed && this_thread.call == no_call)
        this_thread.bind({});
    return nullptr;
}

inline void learn(Thread &thread, const OpenOp &open)
{
    const Node &node = *open.node;
    int launches = int(thread.launch_count - open.launch_count);
    if (node.names_gpu && node.is_builtin) {
        // An op that has ever launched something stays timed.
        int before = node.launches.load(std::memory_order_relaxed);
        node.launches.store(before > 0 && !launches ? before : launches, std::memory_order_relaxed);
        // Turning the callback off and on costs about as much as one op.
        if (launches != before && before >= 0)
            node.is_leaf.store(false, std::memory_order_relaxed);
        else if (thread.sample_count == open.sample_count && thread.op_count - open.op_count > 1)
            node.is_leaf.store(true, std::memory_order_relaxed);
    }
    thread.sample_count += launches || (node.has_host_tensor && node.op.work);
}

inline void on_op_end(const at::RecordFunction &function, at::ObserverContext *context) noexcept
{
    Thread &thread = this_thread;
    auto *open = static_cast<OpenOp *>(context);
    bool succeeded = open && !std::uncaught_exceptions();
    if (open && open->thread == &thread) {
        bool is_in_run = open->outer.run && open->outer.run == thread.open_run();
        thread.leave(open->outer, succeeded);
        if (succeeded && open->node && is_in_run &&
            (thread.run->gpu >= 0 || thread.run->is_capture))
            learn(thread, *open);
    }
    if (thread.leaf == &function) {
        thread.leaf = nullptr;
        at::reenableCallback(thread.callback);
    }
    if (open && open->thread == &thread && open->has_borrowed)
        thread.bind({});
}

} // namespace exectime_torch

#endif
