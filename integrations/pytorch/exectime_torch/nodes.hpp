// The calls that a model has made, each with its prepared sites.
#ifndef EXECTIME_TORCH_NODES_HPP
#define EXECTIME_TORCH_NODES_HPP

#include "keys.hpp"

#include <exectime/observer.h>

#include <unordered_map>

namespace exectime_torch
{

// A bit for the CPU, and then one for each GPU.
using Devices = uint64_t;
constexpr Devices cpu_bit = 1;

// live.py fills this in.
struct Setup {
    exectime_observer *observer;
    exectime_backend *cpu;
    exectime_backend *const *gpus; // by ordinal
    int gpu_count;
    int usual_gpu;
    uint64_t (*launch_count)();

    int known_gpu(int ordinal) const
    {
        return ordinal >= 0 && ordinal < gpu_count ? ordinal : usual_gpu;
    }

    exectime_backend *gpu(int ordinal) const
    {
        return gpus[known_gpu(ordinal)];
    }

    Devices gpu_bit(int ordinal) const
    {
        return Devices(2) << known_gpu(ordinal) % 63;
    }
};

// An op's sample is the GPU's if it launched anything, and else the CPU's. That is known only at
// its end, so it is timed on both sides until its habit is known, and for good if it breaks it.
// A view or an allocation on a GPU is no sample at all: that is part of launching.
enum class Habit : uint8_t { unknown, launches, stays_on_host, varies };

// One op in one layer, with one signature.
struct Node {
    uint64_t signature = 0;
    Node *next[2] = {}; // what came after it the last time, and before that
    exectime_site *on_cpu = nullptr;
    exectime_site *on_gpu = nullptr;
    exectime_site *transfer = nullptr;
    Devices gpu_devices = 0; // those of `on_gpu` and `transfer`
    Habit habit = Habit::unknown;
    bool is_for_gpu = false;
    bool is_builtin = false; // so its signature decides which ops it calls
    bool is_leaf = false;    // a GPU's op in which no other op gave a sample
    uint32_t launches = 0;   // the last time

    bool is_timed() const
    {
        return !is_for_gpu || habit != Habit::stays_on_host;
    }

    void learn(uint32_t launched, bool had_samples_inside)
    {
        Habit seen = launched ? Habit::launches : Habit::stays_on_host;
        bool is_as_before = habit == Habit::unknown || launched == launches;
        habit = habit == Habit::unknown || habit == seen ? seen : Habit::varies;
        is_leaf = is_for_gpu && is_builtin && is_as_before && !had_samples_inside;
        launches = launched;
    }
};

// For one run at a time.
class Nodes
{
public:
    explicit Nodes(const Setup &setup) : setup(setup)
    {
    }

    const Setup setup;

    void begin_run()
    {
        last = &start;
    }

    // Null for an op that is only being traced. A model mostly repeats itself, so the op that came
    // next the last time is tried first.
    Node *find(const at::RecordFunction &function, const char *label)
    {
        Signature signature(function, label);
        if (!signature.is_real)
            return nullptr;
        Node **next = last->next;
        if (!next[0] || next[0]->signature != signature.hash)
            std::swap(next[0], next[1]);
        if (!next[0] || next[0]->signature != signature.hash)
            next[0] = look_up(function, label, signature);
        last = next[0];
        // A model's own work leaves nothing of ours in the cache from one run to the next.
        if (const Node *expected = last->next[0]) {
            __builtin_prefetch(expected->next[0]);
            __builtin_prefetch(expected->habit == Habit::launches ? expected->on_gpu
                                                                  : expected->on_cpu);
        }
        return last;
    }

    // While no op is open. Shapes that keep changing would else take memory without end.
    void forget_if_full()
    {
        if (nodes.size() < max_nodes)
            return;
        for (Node &node : nodes)
            for (exectime_site *site : {node.on_cpu, node.on_gpu, node.transfer})
                exectime_observer_release(setup.observer, site);
        nodes.clear();
        index.clear();
        start = Node();
        last = &start;
    }

private:
    static constexpr size_t max_nodes = 65536;

    Node start;
    Node *last = &start;
    std::deque<Node> nodes;
    std::unordered_map<uint64_t, Node *> index;

    Node *look_up(const at::RecordFunction &function, const char *label, const Signature &signature)
    {
        auto found = index.find(signature.hash);
        if (found != index.end())
            return found->second;
        Op op = describe(function);
        op->label = label;
        Node &node = nodes.emplace_back(Node{signature.hash});
        exectime_status_free(
            exectime_observer_prepare(setup.observer, setup.cpu, op.get(), &node.on_cpu));
        if (setup.gpu_count) {
            exectime_status_free(exectime_observer_prepare(setup.observer, setup.gpu(signature.gpu),
                                                           op.get(), &node.on_gpu));
            node.gpu_devices = setup.gpu_bit(signature.gpu);
            // Without inputs, as with autograd's wrappers, unlike calls share a node.
            node.habit = function.inputs().empty() ? Habit::varies : Habit::unknown;
            node.is_for_gpu = signature.names_gpu;
            node.is_builtin = std::string_view(function.name()).substr(0, 6) == "aten::";
            if (node.is_for_gpu)
                prepare_transfer(function, node);
        }
        index.emplace(signature.hash, &node);
        return &node;
    }

    static bool is_plain_copy(const at::Tensor &source, const at::Tensor &target)
    {
        return source.dtype() == target.dtype() && strides_of(source) && strides_of(target) &&
               source.sizes() == target.sizes() && source.is_non_overlapping_and_dense() &&
               (source.strides() == target.strides() ||
                (source.is_contiguous() && target.is_contiguous()));
    }

    // A copy that also converts or gathers has a plain one nested in it, which is the transfer.
    void prepare_transfer(const at::RecordFunction &function, Node &node)
    {
        auto inputs = function.inputs();
        std::string_view name = function.name();
        bool is_copy = name == "aten::copy_" && inputs.size() > 1;
        if (!is_copy && name != "aten::_local_scalar_dense")
            return;
        const at::Tensor &source = inputs[is_copy].toTensor();
        c10::Device from = source.device();
        c10::Device to = is_copy ? inputs[0].toTensor().device() : c10::Device(c10::kCPU);
        if (from == to || (is_copy && !is_plain_copy(source, inputs[0].toTensor())))
            return;
        for (c10::Device end : {from, to})
            node.gpu_devices |= end.is_cuda() ? setup.gpu_bit(end.index()) : cpu_bit;
        exectime_backend *sender = from.is_cuda() ? setup.gpu(from.index()) : setup.cpu;
        exectime_backend *receiver = to.is_cuda() ? setup.gpu(to.index()) : setup.cpu;
        exectime_status_free(exectime_observer_prepare_transfer(
            setup.observer, sender, receiver, from.is_cuda() ? sender : receiver,
            2 * source.nbytes(), false, &node.transfer));
    }
};

} // namespace exectime_torch

#endif
