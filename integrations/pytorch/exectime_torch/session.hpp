// The runs of one profile: beginning and ending them, and moving them into the store.
#ifndef EXECTIME_TORCH_SESSION_HPP
#define EXECTIME_TORCH_SESSION_HPP

#include "account.hpp"
#include "host_memory.hpp"

#include <list>
#include <set>

namespace exectime_torch
{

struct Session;

// A run's latency is taken whether or not its ops are timed.
struct Timing {
    std::shared_ptr<Run> run; // first, so that Python can pass it on
    std::shared_ptr<Session> session;
    exectime_gauge *gauge = nullptr;
    Stopwatches::Watch watch;
    void *stream = nullptr;
    bool is_recorded = false; // by CUPTI, at its request
    bool is_slowed = false;
    bool is_left_out = false;
    uint64_t captures_before = 0, losses_before = 0, mark = 0;

    std::string workload;
    int64_t items = 0, context = 0; // under `generate`
    int64_t ended_ns = 0;
    exectime_run_time time = {};
    int64_t device_ns = 0;
};

struct Session {
    // While the store is slower than the model, runs past this many notes are only counted.
    static constexpr size_t max_waiting_notes = 1 << 23, notes_for_a_run = 16;
    static constexpr size_t notes_for_events = 512, max_batch_samples = 20000;

    unsigned made_at = forks;
    std::shared_ptr<Model> model = std::make_shared<Model>();
    std::string identity;
    int64_t weight_bytes = 0;
    bool times_every_run = false;
    bool drops_cold_runs = false;
    std::atomic<bool> polls_memory{false};
    std::atomic<unsigned> troubles{0};

    std::mutex mutex;                  // guards the rest
    std::vector<std::string> backends; // the host's, and then each GPU's
    std::vector<exectime_gauge *> gauges;
    std::list<Timing> ended;
    std::map<std::pair<std::string, int>, uint64_t> skipped; // by workload and GPU
    size_t waiting_notes = 0, usual_calls = 0, usual_launches = 0, usual_stays = 0;
    bool keeps_recording = false;
    bool is_closed = false;

    ~Session()
    {
        for (exectime_gauge *gauge : gauges)
            exectime_gauge_free(gauge);
    }

    // False during a capture, which is no run.
    bool begin(Timing &timing, bool is_timed, bool is_step, int device, void *stream)
    {
        Thread &thread = this_thread;
        if (made_at != forks || (thread.open_run() && thread.run->is_capture))
            return false;
        timing.run = make_left_to_parent<Run>();
        Run &run = *timing.run;
        run.model = model;
        run.is_step = is_step;
        run.gpu = device;
        run.polls_memory = polls_memory;
        {
            std::lock_guard<std::mutex> lock(mutex);
            timing.is_left_out = is_closed || waiting_notes > max_waiting_notes;
            if (!gauges.empty()) {
                timing.gauge = gauges.back();
                gauges.pop_back();
            }
            if ((run.is_timed = is_timed && !timing.is_left_out)) {
                run.notes.calls.reserve(usual_calls);
                run.notes.launches.reserve(usual_launches);
                run.notes.stays.reserve(usual_stays);
            }
        }
        if (!timing.gauge)
            exectime_status_free(exectime_gauge_new(true, &timing.gauge));
        timing.is_left_out |= !timing.gauge;
        if (device >= 0 && !timing.is_left_out)
            prepare_gpu(timing, *the_gpu);
        timing.is_slowed |= run.is_timed;
        run.has_ended = !run.is_timed;
        run.host_bytes_before = HostMemory::get().bytes_in_use();
        if (timing.is_left_out)
            return true;
        if (run.is_timed && is_step) {
            thread.bind({timing.run});
            thread.enter(thread.layer, nullptr);
        }
        exectime_gauge_begin(timing.gauge);
        run.began_ns = now_ns();
        if (device >= 0)
            timing.is_left_out =
                !the_gpu.load()->stopwatches.press(timing.watch, 0, timing.stream = stream);
        return true;
    }

    // Without a workload the run is dropped. Returns its troubles.
    unsigned end(Timing &timing, const char *workload) noexcept
    try {
        if (!timing.run || timing.ended_ns || made_at != forks)
            return 0;
        Run &run = *timing.run;
        timing.ended_ns = now_ns();
        if (run.gpu >= 0 && !timing.is_left_out)
            timing.is_left_out =
                !workload || !the_gpu.load()->stopwatches.press(timing.watch, 1, timing.stream);
        if (workload && !timing.is_left_out && pthread_equal(run.thread, pthread_self()))
            exectime_gauge_end(timing.gauge, &timing.time);
        else
            timing.time.ns = timing.ended_ns - run.began_ns;
        if (run.is_timed)
            stop_noting(run);
        if (run.gpu >= 0)
            finish_with_gpu(timing, *the_gpu);
        timing.is_left_out |= (run.troubles & (other_device | unseen_gpu)) != 0;
        unsigned found = run.troubles;
        hand_in(timing, workload);
        return found;
    } catch (const std::bad_alloc &) {
        return 0;
    }

    // Stores the runs that the GPU has finished, and returns how many are left.
    size_t collect(exectime_store *store, bool holds_nothing_back, exectime_status **status)
    {
        if (made_at != forks)
            return 0;
        std::list<Timing> taken, unfinished;
        std::vector<std::string> names;
        decltype(skipped) counts;
        {
            std::lock_guard<std::mutex> lock(mutex);
            taken.swap(ended);
            counts.swap(skipped);
            names = backends;
        }
        exectime_cuda_progress progress = {};
        if (Gpu *gpu = names.size() > 1 ? the_gpu.load() : nullptr) {
            progress = gpu->cuda.get_progress(std::any_of(
                taken.begin(), taken.end(), [](const Timing &each) { return each.is_recorded; }));
            progress.losses += gpu->losses;
            gpu->hand_out_commands();
            gpu->cuda.is_recording(); // which ends a recording that had to go on
        }
        Batches batches;
        for (const auto &[key, count] : counts)
            batches.of[key].skipped_runs = count;
        size_t done_notes = 0;
        while (!taken.empty()) {
            Timing &timing = taken.front();
            std::optional<int64_t> device_ns = 0;
            if (timing.run->gpu >= 0)
                device_ns = the_gpu.load()->stopwatches.read(timing.watch);
            if (!device_ns || timing.mark > progress.collected) {
                unfinished.splice(unfinished.end(), taken, taken.begin());
                continue;
            }
            if (timing.is_recorded && timing.losses_before != progress.losses)
                timing.run->troubles |= lost_records;
            done_notes += weight_of(timing);
            timing.device_ns = *device_ns;
            if (timing.run->gpu >= 0)
                the_gpu.load()->stopwatches.give_back(timing.watch);
            if (!hold_if_first(timing, names, batches))
                add(timing, names, batches);
            taken.pop_front();
            if (batches.sample_count() > max_batch_samples)
                save(batches, names, store, status);
        }
        size_t left = unfinished.size();
        for (auto &[workload, first] : firsts) {
            if (first.run &&
                (holds_nothing_back || now_ns() - first.ended_ns > patience_ns(first))) {
                add(first, names, batches);
                first = {};
            }
            left += first.run != nullptr;
        }
        save(batches, names, store, status);
        std::lock_guard<std::mutex> lock(mutex);
        waiting_notes -= done_notes;
        ended.splice(ended.begin(), unfinished);
        return left;
    }

    // Runs that are still open are dropped when they end. The others can still be collected.
    void close()
    {
        if (made_at != forks)
            return;
        std::unique_lock<std::mutex> lock(mutex);
        is_closed = true;
        bool stops = std::exchange(keeps_recording, false);
        lock.unlock();
        if (stops)
            the_gpu.load()->cuda.stop_recording();
    }

private:
    static constexpr int64_t second = 1000000000, least_cold_ns = second / 100;

    // A GPU's libraries take long to start, and the next prompt may be far off.
    static int64_t patience_ns(const Timing &first)
    {
        return (first.run->gpu >= 0 && first.time.ns > second / 10 ? 120 : 5) * second;
    }

    // Only `collect` uses these two.
    std::map<std::string, Timing> firsts;
    std::set<int> used_gpus;

    struct Batches {
        std::map<std::pair<std::string, int>, Batch> of; // by workload and GPU
        std::vector<std::shared_ptr<Run>> captures;      // which their texts point into
        std::set<std::string> contexts;

        size_t sample_count() const
        {
            size_t count = 0;
            for (const auto &[key, batch] : of)
                count += batch.samples.size();
            return count;
        }
    };

    static size_t weight_of(const Timing &timing)
    {
        return timing.run->notes.count() +
               (timing.run->gpu < 0 ? notes_for_a_run : notes_for_events);
    }

    void prepare_gpu(Timing &timing, Gpu &gpu)
    {
        Run &run = *timing.run;
        timing.captures_before = gpu.capture_count;
        timing.watch = gpu.stopwatches.take(run.gpu);
        run.is_timed = timing.is_recorded = run.is_timed && gpu.cuda.start_recording();
        timing.is_slowed = gpu.cuda.is_recording();
        if (!run.is_timed)
            return;
        timing.losses_before = gpu.cuda.get_progress(false).losses + gpu.losses;
        {
            std::lock_guard<std::mutex> lock(gpu.mutex);
            gpu.recorded_runs.push_back(timing.run);
        }
        std::lock_guard<std::mutex> lock(mutex);
        if (times_every_run && !keeps_recording && !is_closed)
            keeps_recording = gpu.cuda.start_recording();
    }

    static void stop_noting(Run &run)
    {
        int64_t ended_ns = now_ns();
        {
            std::lock_guard<std::mutex> lock(run.mutex);
            run.has_ended = true;
            // A backward pass lets its caller go on just before its last op ends.
            for (auto call = run.notes.calls.rbegin();
                 run.has_backward && call != run.notes.calls.rend(); ++call)
                if (call->place.stage == backward && call->place.call == no_call) {
                    call->ended_ns = call->ended_ns ? call->ended_ns : ended_ns;
                    break;
                }
        }
        Thread &thread = this_thread;
        if (thread.run.get() == &run && !thread.is_borrowed) {
            thread.bind({});
            thread.layer = thread.model ? thread.layer : &outside_model;
        }
    }

    static void finish_with_gpu(Timing &timing, Gpu &gpu)
    {
        timing.time.parallel = true;
        timing.is_left_out |= timing.captures_before != gpu.capture_count;
        if (timing.is_recorded) {
            timing.mark = gpu.cuda.get_progress(false).mark;
            gpu.cuda.stop_recording();
        } else if (!timing.is_left_out) {
            timing.is_slowed |= gpu.cuda.is_recording();
        }
    }

    void hand_in(Timing &timing, const char *workload)
    {
        const Run &run = *timing.run;
        if (run.gpu >= 0 && (timing.is_left_out || !workload))
            the_gpu.load()->stopwatches.give_back(timing.watch);
        std::lock_guard<std::mutex> lock(mutex);
        if (timing.gauge)
            gauges.push_back(std::exchange(timing.gauge, nullptr));
        if (!workload || is_closed || run.troubles & (other_device | unseen_gpu))
            return;
        if (timing.is_left_out) {
            skipped[{workload, run.gpu}]++;
            return;
        }
        if (run.is_timed) {
            usual_calls = run.notes.calls.size();
            usual_launches = run.notes.launches.size();
            usual_stays = run.notes.stays.size();
        }
        timing.workload = workload;
        waiting_notes += weight_of(timing);
        ended.push_back(timing);
        ended.back().session = nullptr;
    }

    // A workload's first timed run may have loaded libraries and picked kernels, and would then
    // outweigh all the others. So it waits for the second, and is left out if it took far longer.
    bool hold_if_first(const Timing &timing, const std::vector<std::string> &names,
                       Batches &batches)
    {
        if (!drops_cold_runs || !timing.run->is_timed)
            return false;
        auto [known, is_first] = firsts.try_emplace(timing.workload, timing);
        Timing &first = known->second;
        if (is_first || !first.run)
            return is_first;
        if (first.time.ns > 2 * std::max(timing.time.ns, timing.device_ns) + least_cold_ns)
            batches.of[{first.workload, first.run->gpu}].skipped_runs++;
        else
            add(first, names, batches);
        first = {};
        return false;
    }

    void add(Timing &timing, const std::vector<std::string> &names, Batches &batches)
    {
        Run &run = *timing.run;
        int64_t device_ns = timing.device_ns;
        Batch &batch = batches.of[{timing.workload, run.gpu}];
        if (device_ns < 0) {
            batch.skipped_runs++;
            return;
        }
        timing.time.ns = std::max(timing.time.ns, device_ns);
        (timing.is_slowed ? batch.slowed_times : batch.times).push_back(timing.time);
        if (timing.items)
            batch.add_metric("items", nullptr, timing.items);
        if (timing.context)
            batch.add_metric(
                timing.is_slowed ? "slowed_token" : "token", nullptr, timing.time.ns, nullptr,
                batches.contexts.insert(std::to_string(timing.context)).first->c_str());
        if (!run.is_timed)
            return;
        std::lock_guard<std::mutex> lock(run.mutex);
        std::vector<Account::Command> commands;
        unsigned found = run.troubles | Account::place_commands(run, commands, batches.captures);
        // No kernel of a replay is far longer than its run, unless a later replay has stretched it.
        for (const Account::Command &command : commands)
            if (command.ran->graph_node &&
                command.ran->end_ns - command.ran->start_ns > 2 * timing.time.ns + second / 1000)
                found |= lost_records;
        troubles |= found;
        if (!(found & (lost_records | too_long)))
            add_ops(timing, commands, device_ns, names, batches);
        run.notes = {};
    }

    // The ops of a training step go to a workload for each of its stages.
    void add_ops(const Timing &timing, std::vector<Account::Command> &commands, int64_t device_ns,
                 const std::vector<std::string> &names, Batches &batches)
    {
        const Run &run = *timing.run;
        bool has_stages = run.has_backward;
        for (const Account::Command &command : commands)
            has_stages |= run.is_step && command.place.stage == backward;
        std::array<Batch *, stage_count> stages;
        std::string prefix = timing.workload.empty() ? "" : timing.workload + ": ";
        for (int stage = 0; stage < stage_count; stage++)
            stages[stage] =
                &batches.of[{has_stages ? prefix + stage_names[stage] : timing.workload, run.gpu}];
        Account account(run, names, stages);
        account.add(commands, timing.ended_ns, device_ns, weight_bytes);
        stages[forward]->timed_runs += !has_stages;
        std::array<int64_t, stage_count> host_ns = account.stage_times(timing.ended_ns);
        for (int stage = 0; has_stages && stage < stage_count; stage++) {
            if (!host_ns[stage] && !account.busy_ns[stage])
                continue;
            stages[stage]->timed_runs++;
            stages[stage]->slowed_times.push_back(
                {std::max(host_ns[stage], account.busy_ns[stage])});
            stages[stage]->add_metric("host", nullptr, host_ns[stage]);
        }
    }

    // A workload on a GPU is on the host too, and on each GPU that any run has used.
    void save(Batches &batches, const std::vector<std::string> &names, exectime_store *store,
              exectime_status **status)
    {
        for (const auto &[key, batch] : batches.of)
            for (const exectime_sample &sample : batch.samples)
                for (size_t i = 1; i < names.size(); i++)
                    if (sample.backend == names[i].c_str() && int(i) != key.second + 1)
                        used_gpus.insert(int(i));
        for (auto &[key, batch] : batches.of) {
            std::vector<const char *> used = {names[0].c_str()};
            for (size_t i = 1; key.second >= 0 && i < names.size(); i++)
                if (int(i) == key.second + 1 || used_gpus.count(int(i)))
                    used.push_back(names[i].c_str());
            // The store describes an op only once for the samples that follow each other.
            std::stable_sort(batch.samples.begin(), batch.samples.end(),
                             [](const auto &a, const auto &b) { return a.op < b.op; });
            exectime_runs all = {sizeof all, key.first.c_str(), identity.c_str(), used.data(),
                                 used.size()};
            exectime_runs slowed = all;
            all.times = batch.times.data();
            all.time_count = batch.times.size();
            all.skipped_runs = batch.skipped_runs;
            slowed.slowed = true;
            slowed.times = batch.slowed_times.data();
            slowed.time_count = batch.slowed_times.size();
            slowed.timed_runs = batch.timed_runs;
            slowed.samples = batch.samples.data();
            slowed.sample_count = batch.samples.size();
            exectime_runs &with_metrics = slowed.time_count ? slowed : all;
            with_metrics.metrics = batch.metrics.data();
            with_metrics.metric_count = batch.metrics.size();
            for (const exectime_runs *runs : {&slowed, &all}) {
                exectime_status *refusal = runs->time_count || runs->skipped_runs
                                               ? exectime_store_add_runs(store, runs)
                                               : nullptr;
                if (refusal)
                    exectime_status_free(std::exchange(*status, refusal));
            }
        }
        batches = {};
    }
};

} // namespace exectime_torch

#endif
