// Puts an observer into PyTorch's executor for the length of one run. The callback belongs to the
// run's thread, and PyTorch hands it on to the threads of a backward pass, so other threads and
// untimed runs pay nothing.
#include "detour.hpp"
#include "ender.hpp"
#include "nodes.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

namespace exectime_torch
{

// What a profile keeps between its runs.
struct Session {
    pid_t process = getpid();
    std::unordered_map<const void *, std::string> paths; // of modules
    Ender ender;
    std::mutex mutex;
    std::vector<std::unique_ptr<Nodes>> idle;
};

namespace
{

constexpr size_t max_sequence_numbers = 1 << 18;

struct Run {
    Session *session = nullptr;
    at::CallbackHandle callback = 0;
    // Kernels that no op's span covers, such as those of a graph's replay, are this one's own time.
    exectime_token *outside_ops = nullptr;
    uint64_t launches_before = 0;
    uint64_t launches_in_ops = 0;
    int open_here = 0;
    std::atomic<int> open_elsewhere{0};

    std::mutex mutex;               // guards the rest
    exectime_run *handle = nullptr; // null once it has ended
    std::unique_ptr<Nodes> nodes;
    Devices devices =
        0; // as the profiler counts them: a GPU's span at once, the CPU's if it is kept
    // A backward op has the sequence number of its forward op, and so gets that op's layer.
    std::unordered_map<int64_t, const char *> labels;

    uint64_t launch_count() const
    {
        return nodes->setup.gpu_count ? nodes->setup.launch_count() : 0;
    }
};

struct Thread {
    std::shared_ptr<Run> own_run;
    uint64_t own_run_number = 0;
    const char *label = "(outside the model)"; // as in traces.py
    uint64_t sample_count = 0;
    const at::RecordFunction *leaf = nullptr; // which has turned off this callback until it ends
    at::CallbackHandle turned_off = 0;
};
thread_local Thread this_thread;

struct OpenOp : at::ObserverContext {
    Thread *thread = nullptr;
    uint64_t own_run_number = 0;
    std::shared_ptr<Run> borrowed_run; // on a thread that works for another's run
    Node *node = nullptr;
    exectime_token *on_gpu = nullptr;
    exectime_token *on_cpu = nullptr;
    exectime_token *transfer = nullptr;
    uint64_t launches_before = 0;
    uint64_t launches_in_ops_before = 0;
    uint64_t samples_before = 0;
    const char *outer_label = nullptr;
    bool changed_label = false;
};

// Never destroyed, since PyTorch's threads may outlive main.
struct Latest {
    std::mutex mutex;
    std::shared_ptr<Run> run;
    int open_runs = 0;
};
Latest *latest = new Latest;

// A child, such as a DataLoader's worker, still has the callback, and the parent's locks.
void leave_runs_to_parent()
{
    latest = new Latest;
    new std::shared_ptr<Run>(std::move(this_thread.own_run));
}
const int watches_forks = pthread_atfork(nullptr, nullptr, leave_runs_to_parent);

std::shared_ptr<Run> borrow_run()
{
    std::lock_guard<std::mutex> lock(latest->mutex);
    // With several runs open, nothing tells whose work this is.
    return latest->open_runs == 1 ? latest->run : nullptr;
}

const char *label_for(Run &run, const at::RecordFunction &function, const Thread &thread)
{
    if (function.seqNr() < 0)
        return thread.label;
    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) {
        auto forward = run.labels.find(function.seqNr());
        return forward == run.labels.end() ? thread.label : forward->second;
    }
    if (thread.own_run && run.labels.size() < max_sequence_numbers)
        run.labels[function.seqNr()] = thread.label;
    return thread.label;
}

void begin_spans(Run &run, OpenOp &open)
{
    const Node &node = *open.node;
    open.launches_before = run.launch_count();
    open.launches_in_ops_before = run.launches_in_ops;
    if (node.on_gpu && node.habit != Habit::stays_on_host) {
        exectime_observer_op_begin(run.handle, node.on_gpu, &open.on_gpu);
        run.devices |= node.gpu_devices;
    }
    if (node.transfer)
        exectime_observer_op_begin(run.handle, node.transfer, &open.transfer);
    else if (!node.is_for_gpu && node.habit != Habit::launches)
        exectime_observer_op_begin(run.handle, node.on_cpu, &open.on_cpu);
}

std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction &function) noexcept
try {
    Thread &thread = this_thread;
    std::shared_ptr<Run> borrowed = thread.own_run ? nullptr : borrow_run();
    Run *run = borrowed ? borrowed.get() : thread.own_run.get();
    if (!run || function.isAsync())
        return nullptr;
    std::lock_guard<std::mutex> lock(run->mutex);
    if (!run->handle)
        return nullptr;
    if (!run->open_here && !run->open_elsewhere)
        run->nodes->forget_if_full();
    const char *label = label_for(*run, function, thread);
    Node *node = run->nodes->find(function, label);
    if (!node)
        return nullptr;
    // A third of all ops are views and allocations inside others. Merely to be told of one costs
    // more than the op.
    if (node->is_leaf) {
        thread.leaf = &function;
        at::disableCallback(thread.turned_off = run->callback);
    }
    if (!node->is_timed())
        return nullptr;
    auto open = std::make_unique<OpenOp>();
    open->node = node;
    open->samples_before = thread.sample_count;
    open->changed_label = label != thread.label;
    open->outer_label = std::exchange(thread.label, label);
    open->thread = &thread;
    open->own_run_number = thread.own_run_number;
    if (borrowed)
        run->open_elsewhere++;
    else
        run->open_here++;
    open->borrowed_run = std::move(borrowed);
    begin_spans(*run, *open);
    return open;
} catch (...) { // A tensor that will not tell its shape must not fail the model.
    return nullptr;
}

void end_span(Run &run, exectime_token *token, bool keep)
{
    if (token && keep)
        exectime_observer_op_end(run.handle, token);
    else if (token)
        exectime_observer_op_cancel(run.handle, token);
}

void on_end(const at::RecordFunction &function, at::ObserverContext *context) noexcept
{
    Thread &thread = this_thread;
    if (thread.leaf == &function) {
        thread.leaf = nullptr;
        at::reenableCallback(thread.turned_off);
    }
    OpenOp *open = static_cast<OpenOp *>(context);
    if (!open || open->thread != &thread || open->own_run_number != thread.own_run_number)
        return;
    if (open->changed_label)
        thread.label = open->outer_label;
    Run *run = open->borrowed_run ? open->borrowed_run.get() : thread.own_run.get();
    if (!run)
        return;
    std::lock_guard<std::mutex> lock(run->mutex);
    if (!run->handle)
        return;
    uint64_t launches = run->launch_count() - open->launches_before;
    bool succeeded = !std::uncaught_exceptions();
    end_span(*run, open->on_cpu, succeeded && !launches);
    end_span(*run, open->transfer, succeeded && launches);
    end_span(*run, open->on_gpu, succeeded && launches);
    if (open->on_cpu && succeeded && !launches)
        run->devices |= cpu_bit;
    if (succeeded)
        open->node->learn(uint32_t(launches), thread.sample_count != open->samples_before);
    thread.sample_count += launches || open->on_cpu;
    if (open->borrowed_run) {
        run->open_elsewhere--;
        return;
    }
    run->open_here--;
    if (open->on_gpu)
        run->launches_in_ops = open->launches_in_ops_before + launches;
}

// A backward pass lets its caller go on just before its last op ends.
void wait_for_other_threads(const Run &run)
{
    auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    while (run.open_elsewhere && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
}

std::unique_ptr<Nodes> take_nodes(Session &session, const Setup &setup)
{
    std::lock_guard<std::mutex> lock(session.mutex);
    while (!session.idle.empty()) {
        std::unique_ptr<Nodes> nodes = std::move(session.idle.back());
        session.idle.pop_back();
        if (nodes->setup.gpu_count == setup.gpu_count)
            return nodes;
    }
    return std::make_unique<Nodes>(setup);
}

bool is_in_run()
{
    return bool(this_thread.own_run);
}

void begin_outside_ops(Run &run, const Setup &setup)
{
    exectime_op op = {};
    op.struct_size = sizeof op;
    op.name = op.label = "(kernels outside ops)";
    run.launches_before = run.launch_count();
    run.devices |= setup.gpu_bit(-1);
    exectime_status_free(
        exectime_observer_op_begin_unprepared(run.handle, setup.gpu(-1), &op, &run.outside_ops));
}

} // namespace

#define FOR_PYTHON extern "C" __attribute__((visibility("default")))

FOR_PYTHON Session *exectime_torch_session_new() noexcept
{
    return new (std::nothrow) Session;
}

// Until the runs that have ended are the observer's.
FOR_PYTHON void exectime_torch_session_wait(Session *session) noexcept
{
    if (session)
        session->ender.wait();
}

// Once its runs have ended. Its sites go with their observer. A forked child has no thread to join.
FOR_PYTHON void exectime_torch_session_free(Session *session) noexcept
{
    if (session && session->process == getpid())
        delete session;
}

// False if this thread is in a run already.
FOR_PYTHON bool exectime_torch_begin_run(Session *session, const Setup *setup) noexcept
try {
    if (!session || this_thread.own_run)
        return false;
    auto run = std::make_shared<Run>();
    run->session = session;
    run->nodes = take_nodes(*session, *setup);
    run->nodes->begin_run();
    run->callback = at::addThreadLocalCallback(
        at::RecordFunctionCallback(on_begin, on_end)
            .needsInputs(true)
            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION,
                     at::RecordScope::TORCHSCRIPT_FUNCTION}));
    exectime_observer_run_begin(setup->observer, &run->handle);
    if (setup->gpu_count)
        begin_outside_ops(*run, *setup);
    std::lock_guard<std::mutex> lock(latest->mutex);
    latest->open_runs++;
    latest->run = this_thread.own_run = std::move(run);
    this_thread.own_run_number++;
    return true;
} catch (...) {
    return false;
}

// Returns the devices that the run used.
FOR_PYTHON Devices exectime_torch_end_run(bool succeeded) noexcept
try {
    std::shared_ptr<Run> run = std::move(this_thread.own_run);
    if (!run)
        return 0;
    at::removeCallback(run->callback);
    {
        std::lock_guard<std::mutex> lock(latest->mutex);
        latest->open_runs--;
        if (latest->run == run)
            latest->run = nullptr;
    }
    wait_for_other_threads(*run);
    std::lock_guard<std::mutex> lock(run->mutex);
    end_span(*run, run->outside_ops,
             run->launch_count() - run->launches_before > run->launches_in_ops);
    exectime_run *handle = std::exchange(run->handle, nullptr);
    if (!succeeded)
        exectime_observer_run_cancel(handle);
    else if (run->nodes->setup.gpu_count)
        run->session->ender.end(handle);
    else
        exectime_observer_run_end(handle);
    std::lock_guard<std::mutex> session_lock(run->session->mutex);
    run->session->idle.push_back(std::move(run->nodes));
    return run->devices;
} catch (...) { // Only the nodes are lost.
    return 0;
}

// Before the session's first run.
FOR_PYTHON void exectime_torch_name_module(Session *session, const void *module,
                                           const char *path) noexcept
try {
    if (session)
        session->paths[module] = path;
} catch (...) { // Its ops count for the module around it.
}

// Returns the label to go back to.
FOR_PYTHON const char *exectime_torch_enter_module(const void *module) noexcept
{
    Thread &thread = this_thread;
    if (!thread.own_run)
        return thread.label;
    const auto &paths = thread.own_run->session->paths;
    auto found = paths.find(module);
    return found == paths.end() ? thread.label : std::exchange(thread.label, found->second.c_str());
}

FOR_PYTHON void exectime_torch_leave_module(const char *outer) noexcept
{
    this_thread.label = outer;
}

FOR_PYTHON python::Object *exectime_torch_detour() noexcept
{
    return python::make_detour<is_in_run, exectime_torch_enter_module,
                               exectime_torch_leave_module>();
}

} // namespace exectime_torch
