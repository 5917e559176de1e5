// Noting each launch with its layer and op, and keeping CUPTI's records until they are added up.
#ifndef EXECTIME_TORCH_LAUNCHES_HPP
#define EXECTIME_TORCH_LAUNCHES_HPP

#include "threads.hpp"

#include <map>

namespace exectime_torch
{

// Where a graph's node was captured.
struct Tag {
    std::shared_ptr<Run> capture;
    Place place;
};

// Never destroyed, since CUPTI's thread may outlive main.
struct Gpu {
    static constexpr size_t max_tags = 1 << 20, max_commands = 1 << 22;

    Cuda cuda;
    Stopwatches stopwatches{cuda};
    std::atomic<uint64_t> capture_count{0};
    std::atomic<uint64_t> losses{0};

    std::mutex mutex;             // guards the rest
    std::shared_ptr<Model> model; // of the latest profile, for a capture outside its calls
    std::map<uint64_t, Tag> tags; // by node
    std::vector<exectime_cuda_command> commands;
    std::vector<std::weak_ptr<Run>> recorded_runs; // that still wait for commands

    void add_tag(uint64_t node, Tag tag)
    {
        tags[node] = std::move(tag);
        if (tags.size() > max_tags)
            tags.erase(tags.begin());
    }

    // Gives each run the commands that have come for it. The rest were other threads' launches.
    void hand_out_commands()
    {
        static std::mutex one_at_a_time;
        std::lock_guard<std::mutex> handing_out(one_at_a_time);
        std::vector<exectime_cuda_command> come;
        std::vector<std::shared_ptr<Run>> runs;
        {
            std::lock_guard<std::mutex> lock(mutex);
            come.reserve(commands.size());
            come.swap(commands);
            for (const std::weak_ptr<Run> &run : recorded_runs)
                if (std::shared_ptr<Run> held = run.lock())
                    runs.push_back(std::move(held));
            recorded_runs.assign(runs.begin(), runs.end());
        }
        auto by_launch = [](const auto &a, const auto &b) { return a.launch < b.launch; };
        std::stable_sort(come.begin(), come.end(), by_launch);
        for (const std::shared_ptr<Run> &run : runs) {
            std::lock_guard<std::mutex> lock(run->mutex);
            for (const Launch &launch : run->notes.launches) {
                if (come.empty() || launch.id < come[0].launch)
                    continue;
                auto [first, end] = std::equal_range(come.begin(), come.end(),
                                                     exectime_cuda_command{launch.id}, by_launch);
                run->notes.commands.insert(run->notes.commands.end(), first, end);
            }
        }
    }
};
inline std::atomic<Gpu *> the_gpu{nullptr};

// The thread's call of the driver.
struct DriverCall {
    exectime_cuda_event event = EXECTIME_CUDA_RETURNED;
    uint32_t id = 0;
    int64_t began_ns = 0;
    const Layer *layer = nullptr;
    int64_t copy_ns = 0;
};
inline thread_local DriverCall driver_call;

inline void begin_capture(Thread &thread, Gpu &gpu)
{
    gpu.capture_count++;
    if (thread.open_run() && thread.run->is_capture)
        return;
    auto capture = make_left_to_parent<Run>();
    capture->is_capture = capture->is_step = true;
    {
        std::lock_guard<std::mutex> lock(gpu.mutex);
        capture->model = gpu.model;
    }
    if (!capture->model || thread.is_borrowed)
        return;
    thread.before_capture = thread.bind({capture});
    thread.enter(thread.layer, nullptr);
}

inline void end_capture(Thread &thread)
{
    if (!thread.open_run() || !thread.run->is_capture)
        return;
    {
        std::lock_guard<std::mutex> lock(thread.run->mutex);
        thread.run->has_ended = true;
    }
    thread.bind(std::exchange(thread.before_capture, {}));
}

inline void note_driver_call(Thread &thread, Run &run, exectime_cuda_event event, uint32_t id)
{
    DriverCall &call = driver_call;
    bool returns = event == EXECTIME_CUDA_RETURNED || event == EXECTIME_CUDA_FAILED;
    bool has_returned = event == EXECTIME_CUDA_RETURNED;
    if (returns && (call.id != id || (has_returned && call.event == EXECTIME_CUDA_KERNEL)))
        return;
    int64_t at_ns = now_ns();
    if (has_returned && call.event == EXECTIME_CUDA_BATCH) {
        call.copy_ns = at_ns - call.began_ns;
        return;
    }
    bool launches = event == EXECTIME_CUDA_KERNEL || event == EXECTIME_CUDA_BATCH;
    int64_t bytes = launches && run.polls_memory ? gpu_bytes_in_use(run.gpu) : 0;
    std::lock_guard<std::mutex> lock(run.mutex);
    if (!run.has_room())
        return;
    Place here = thread.place();
    if (launches) {
        thread.launch_count++;
        thread.note_stay(here);
        run.note_memory(bytes);
        run.notes.launches.push_back({here, id, event == EXECTIME_CUDA_KERNEL, at_ns});
        call = {event, id, at_ns, here.layer};
    } else if (event == EXECTIME_CUDA_WAIT) {
        // A copy to the host does most of the waiting itself, before the wait that follows it.
        call = {event, id, at_ns - (call.layer == here.layer ? call.copy_ns : 0)};
    } else if (call.event == EXECTIME_CUDA_WAIT) {
        run.notes.waits.push_back({here, at_ns - call.began_ns});
    } else { // A launch that failed owes no record.
        for (auto launch = run.notes.launches.rbegin(); launch != run.notes.launches.rend();
             ++launch)
            if (launch->id == id)
                return void(launch->is_kernel = false);
    }
}

inline void on_driver_call(exectime_cuda_event event, uint32_t id) noexcept
try {
    Thread &thread = this_thread;
    Gpu *gpu = the_gpu;
    if (gpu && event == EXECTIME_CUDA_CAPTURE_BEGAN)
        begin_capture(thread, *gpu);
    else if (event == EXECTIME_CUDA_CAPTURE_ENDED)
        end_capture(thread);
    else if (Run *run = thread.open_run(); run && run->gpu >= 0)
        note_driver_call(thread, *run, event, id);
} catch (...) {
    if (Run *run = this_thread.open_run())
        run->troubles |= lost_records;
}

inline void on_graph_node(uint64_t node, uint64_t original) noexcept
try {
    Thread &thread = this_thread;
    Gpu *gpu = the_gpu;
    if (gpu && original) {
        std::lock_guard<std::mutex> lock(gpu->mutex);
        auto found = gpu->tags.find(original);
        if (found != gpu->tags.end())
            gpu->add_tag(node, found->second);
    } else if (gpu && thread.open_run() && thread.run->is_capture) {
        thread.launch_count++;
        std::unique_lock<std::mutex> noting(thread.run->mutex);
        Place here = thread.place();
        noting.unlock();
        std::lock_guard<std::mutex> lock(gpu->mutex);
        gpu->add_tag(node, {thread.run, here});
    }
} catch (...) { // Its kernel is listed by name.
}

inline void on_command(const exectime_cuda_command *command) noexcept
{
    Gpu *gpu = the_gpu;
    if (!gpu)
        return;
    try {
        std::lock_guard<std::mutex> lock(gpu->mutex);
        if (gpu->commands.size() < Gpu::max_commands)
            return gpu->commands.push_back(*command);
    } catch (const std::bad_alloc &) {
    }
    gpu->losses++;
}

inline const exectime_cuda_listener listener = {on_driver_call, on_graph_node, on_command};

} // namespace exectime_torch

#endif
