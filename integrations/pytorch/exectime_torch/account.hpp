// Adds up a timed run's notes and commands, as the samples and metrics that a store takes.
#ifndef EXECTIME_TORCH_ACCOUNT_HPP
#define EXECTIME_TORCH_ACCOUNT_HPP

#include "launches.hpp"

#include <array>
#include <cstring>
#include <tuple>

namespace exectime_torch
{

// The runs of one workload that are about to be stored.
struct Batch {
    std::vector<exectime_run_time> times, slowed_times;
    uint64_t timed_runs = 0, skipped_runs = 0;
    std::vector<exectime_sample> samples;
    std::vector<exectime_metric> metrics;
    std::map<std::tuple<const void *, const Layer *, uint64_t>, exectime_op> ops;

    void add_metric(const char *name, const Layer *layer, int64_t value, const char *op = nullptr,
                    const char *detail = nullptr)
    {
        metrics.push_back({name, layer ? layer->label.c_str() : nullptr, op, detail, value, 1});
    }

    const exectime_op *op_in(const Layer *layer, const void *key, const exectime_op &op)
    {
        exectime_op &known = ops.try_emplace({key, layer, op.size}, op).first->second;
        known.label = layer->label.c_str();
        return &known;
    }
};

class Account
{
public:
    // `backends` has the host's and then each GPU's. A run without stages has one batch thrice.
    Account(const Run &run, const std::vector<std::string> &backends,
            std::array<Batch *, stage_count> batches)
        : run(run), backends(backends), batches(batches)
    {
    }

    struct Command {
        const exectime_cuda_command *ran;
        const Launch *launch;
        Place place;
        const Run *source; // whose calls `place` is among: the run, or a graph's capture
    };

    // Returns the run's troubles. The commands hold on to nothing: `captures` does.
    static unsigned place_commands(const Run &run, std::vector<Command> &placed,
                                   std::vector<std::shared_ptr<Run>> &captures)
    {
        std::unordered_map<uint32_t, std::pair<const Launch *, bool>> launches;
        for (const Launch &launch : run.notes.launches)
            launches[launch.id] = {&launch, false};
        unsigned troubles = 0;
        for (const exectime_cuda_command &command : run.notes.commands) {
            auto &[launch, has_record] = launches.at(command.launch);
            has_record = true;
            troubles |= command.start_ns ? 0 : lost_records;
            placed.push_back({&command, launch, launch->place, &run});
            if (!command.graph_node)
                continue;
            Gpu &gpu = *the_gpu;
            std::lock_guard<std::mutex> lock(gpu.mutex);
            auto tag = gpu.tags.find(command.graph_node);
            if (tag == gpu.tags.end() || !tag->second.capture->has_ended) {
                troubles |= earlier_graph;
                placed.back().place.call = no_call;
                continue;
            }
            if (captures.empty() || captures.back() != tag->second.capture)
                captures.push_back(tag->second.capture);
            placed.back().source = tag->second.capture.get();
            placed.back().place = tag->second.place;
            if (!tag->second.capture->has_backward)
                placed.back().place.stage = launch->place.stage;
        }
        for (const auto &[id, known] : launches)
            troubles |= known.first->is_kernel && !known.second ? lost_records : 0;
        return troubles;
    }

    // `device_ns` is what the run's events measured.
    void add(std::vector<Command> &commands, int64_t ended_ns, int64_t device_ns,
             int64_t weight_bytes)
    {
        std::vector<Command> own;
        std::map<std::pair<const Launch *, const Run *>, std::vector<Command>> replays;
        for (const Command &command : commands)
            (command.source == &run ? own : replays[{command.launch, command.source}])
                .push_back(command);
        add_calls(run, own);
        for (const auto &[key, replayed] : replays)
            add_calls(*key.second, replayed);

        if (run.gpu >= 0)
            find_idle_device(commands, ended_ns, device_ns);
        else
            find_time_outside_ops(ended_ns);
        for (const auto &[where, ns] : idle)
            batches[where.second]->add_metric("idle", where.first, ns);
        for (const Wait &wait : run.notes.waits)
            batches[wait.place.stage]->add_metric("sync", wait.place.layer, wait.ns);
        add_peaks(run.gpu < 0 ? weight_bytes : 0);
    }

    // How long the host was in each stage.
    std::array<int64_t, stage_count> stage_times(int64_t ended_ns) const
    {
        std::array<int64_t, stage_count> ns = {};
        const std::vector<Stay> &stays = run.notes.stays;
        for (size_t i = 0; i < stays.size(); i++)
            ns[stays[i].stage] +=
                (i + 1 < stays.size() ? stays[i + 1].began_ns : ended_ns) - stays[i].began_ns;
        return ns;
    }

    std::array<int64_t, stage_count> busy_ns = {}; // of the GPU

private:
    struct Sum {
        int64_t own_ns = 0, nested_ns = 0; // on a GPU
        int64_t nested_host_ns = 0;        // in samples of the host
        uint64_t nested_work = 0, nested_size = 0;
        int device = -1;
        Stage stage = forward;
    };

    const Run &run;
    const std::vector<std::string> &backends;
    std::array<Batch *, stage_count> batches;
    std::map<std::pair<const Layer *, Stage>, int64_t> idle;

    const char *backend(int device) const
    {
        return backends[size_t(device + 1) < backends.size() ? device + 1 : run.gpu + 1].c_str();
    }

    void add_command(const Command &command, const Call *call, Sum *sum)
    {
        const exectime_cuda_command &ran = *command.ran;
        Batch &batch = *batches[command.place.stage];
        const Layer *layer = command.place.layer;
        int64_t ns = ran.end_ns - ran.start_ns;
        busy_ns[command.place.stage] += ns;
        bool is_transfer = ran.to != ran.device;
        if (sum) {
            (is_transfer ? sum->nested_ns : sum->own_ns) += ns;
            sum->device = ran.device < 0 ? ran.to : ran.device;
            sum->stage = command.place.stage;
        }
        if (sum && !is_transfer)
            return batch.add_metric("kernel", layer, ns, call->node->op.name, ran.name);
        exectime_op op = {sizeof op, ran.name, ran.bytes * (strcmp(ran.name, "Memcpy") ? 1 : 2)};
        batch.samples.push_back({backend(ran.device), is_transfer ? backend(ran.to) : nullptr,
                                 batch.op_in(layer, ran.name, op), ns});
    }

    // An op is the GPU's if it launched anything. In a run on a GPU, views, allocations and
    // autograd's wrappers are only a part of launching, and give no sample.
    void add_calls(const Run &source, const std::vector<Command> &commands)
    {
        const std::vector<Call> &calls = source.notes.calls;
        std::vector<Sum> sums(calls.size());
        for (const Command &command : commands) {
            size_t at = size_t(command.place.call);
            bool has_call = at < calls.size() && calls[at].ended_ns &&
                            calls[at].place.layer == command.place.layer;
            add_command(command, has_call ? &calls[at] : nullptr, has_call ? &sums[at] : nullptr);
        }
        for (size_t i = calls.size(); i--;) {
            const Call &call = calls[i];
            const Sum &sum = sums[i];
            const exectime_op &op = call.node->op;
            size_t up = size_t(call.place.call);
            int64_t host_ns = std::max<int64_t>(call.ended_ns - call.began_ns, 1);
            bool is_for_launch = up < i && calls[up].node->names_gpu && !op.work;
            bool on_host = sum.device < 0 && !source.is_capture && !call.node->names_gpu &&
                           (run.gpu < 0 || sum.nested_host_ns ||
                            (call.node->has_host_tensor && !is_for_launch));
            bool is_sample = call.ended_ns && (on_host || sum.device >= 0);
            // An op inside it did its work, which a block must count only once.
            bool is_wrapper = sum.nested_size && sum.nested_work >= op.work;
            if (is_sample) {
                Batch &batch = *batches[source.is_capture ? sum.stage : call.place.stage];
                exectime_sample sample = {backend(sum.device), nullptr,
                                          batch.op_in(call.place.layer, call.node, op)};
                sample.ns = on_host ? host_ns : sum.own_ns + sum.nested_ns;
                sample.nested_ns =
                    std::min(on_host ? sum.nested_host_ns : sum.nested_ns, sample.ns);
                sample.host_ns = source.is_capture ? 1 : host_ns;
                sample.wrapper = is_wrapper;
                batch.samples.push_back(sample);
            }
            if (up >= i)
                continue;
            Sum &parent = sums[up];
            parent.nested_ns += sum.own_ns + sum.nested_ns;
            parent.nested_host_ns += is_sample && on_host ? host_ns : sum.nested_host_ns;
            parent.nested_work += is_sample && !is_wrapper ? op.work : sum.nested_work;
            parent.nested_size += is_sample ? op.size : sum.nested_size;
            if (sum.device >= 0)
                std::tie(parent.device, parent.stage) = std::tie(sum.device, sum.stage);
        }
    }

    void charge_host(int64_t from_ns, int64_t to_ns)
    {
        const std::vector<Stay> &stays = run.notes.stays;
        auto next = std::partition_point(
            stays.begin(), stays.end(), [&](const Stay &stay) { return stay.began_ns <= from_ns; });
        for (; from_ns < to_ns; ++next) {
            int64_t until_ns = next == stays.end() ? to_ns : std::min(to_ns, next->began_ns);
            if (next != stays.begin())
                idle[{next[-1].layer, next[-1].stage}] += until_ns - from_ns;
            from_ns = until_ns;
        }
    }

    // Until a command is launched, a gap is the doing of the layers that the host is in. The rest
    // of it goes to the command's own layer.
    void find_idle_device(std::vector<Command> &commands, int64_t ended_ns, int64_t device_ns)
    {
        std::sort(commands.begin(), commands.end(), [](const Command &a, const Command &b) {
            return a.ran->start_ns < b.ran->start_ns;
        });
        // The GPU may have been busy with earlier runs when this one began.
        int64_t busy_until_ns = run.began_ns;
        for (const Command &command : commands)
            busy_until_ns = std::max(busy_until_ns, command.ran->end_ns - device_ns);
        for (const Command &command : commands) {
            int64_t start_ns = command.ran->start_ns;
            if (start_ns > busy_until_ns) {
                int64_t launched_ns = std::clamp(command.launch->at_ns, busy_until_ns, start_ns);
                charge_host(busy_until_ns, launched_ns);
                idle[{command.place.layer, command.place.stage}] += start_ns - launched_ns;
            }
            busy_until_ns = std::max(busy_until_ns, command.ran->end_ns);
        }
        charge_host(busy_until_ns, ended_ns);
    }

    void find_time_outside_ops(int64_t ended_ns)
    {
        int64_t busy_until_ns = run.began_ns;
        for (const Call &call : run.notes.calls) {
            charge_host(busy_until_ns, call.began_ns);
            busy_until_ns = std::max({busy_until_ns, call.began_ns, call.ended_ns});
        }
        charge_host(busy_until_ns, ended_ns);
    }

    void add_peaks(int64_t other_bytes)
    {
        std::map<std::pair<Batch *, const Layer *>, int64_t> peaks;
        for (const Stay &stay : run.notes.stays) {
            if (stay.peak_bytes <= 0)
                continue;
            for (const Layer *layer : {stay.layer, static_cast<const Layer *>(nullptr)}) {
                int64_t &peak = peaks[{batches[stay.stage], layer}];
                peak = std::max(peak, stay.peak_bytes);
            }
        }
        for (const auto &[where, bytes] : peaks)
            where.first->add_metric("peak_bytes", where.second, bytes + other_bytes);
    }
};

} // namespace exectime_torch

#endif
