// What a run notes down while it lasts. It is added up later, on another thread.
#ifndef EXECTIME_TORCH_RUN_HPP
#define EXECTIME_TORCH_RUN_HPP

#include "gpu.hpp"
#include "nodes.hpp"

#include <exectime/samples.h>

#include <map>

#include <pthread.h>
#include <time.h>

namespace exectime_torch
{

// The clock of CUPTI's records too.
inline int64_t now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * int64_t(1000000000) + now.tv_nsec;
}

// Goes up in a forked child, which must touch nothing that its parent's threads were using.
inline std::atomic<unsigned> forks{0};

template <class Kind> std::shared_ptr<Kind> make_left_to_parent()
{
    return {new Kind, [made_at = forks.load()](Kind *made) {
                if (made_at == forks)
                    delete made;
            }};
}

enum Stage : uint8_t { forward, backward, optimizer, stage_count };
constexpr const char *stage_names[] = {"forward", "backward", "optimizer"};

constexpr int32_t no_call = -1;

struct Place {
    const Layer *layer;
    int32_t call; // the innermost that is open
    Stage stage;
};

// An op, a compiled kernel or, where ops are not timed, a module.
struct Call {
    const Node *node;
    Place place; // whose `call` is the parent
    int64_t began_ns;
    int64_t ended_ns; // 0 if it failed
};

struct Launch {
    Place place;
    uint32_t id;
    bool is_kernel;
    int64_t at_ns;
};

// The host is in this layer from this time until the next stay.
struct Stay {
    const Layer *layer;
    Stage stage;
    int64_t began_ns;
    int64_t peak_bytes;
};

struct Wait {
    Place place;
    int64_t ns;
};

// As in live.py.
enum Trouble : unsigned {
    other_device = 1, // an op ran where it cannot be timed
    unseen_gpu = 2,
    lost_records = 4,
    too_long = 8,
    earlier_graph = 16,
    unfinished = 32
};

// What a timed run notes. A graph's capture is noted too, to give the graph's nodes their places.
struct Notes {
    static constexpr size_t max_count = 1 << 22;

    std::vector<Call> calls;
    std::vector<Launch> launches;
    std::vector<Stay> stays;
    std::vector<Wait> waits;
    // For each thread, the layer in which autograd began to give out these sequence numbers.
    std::map<uint64_t, std::vector<std::pair<int64_t, const Layer *>>> origins;
    std::vector<exectime_cuda_command> commands;

    size_t count() const
    {
        return calls.size() + launches.size() + stays.size() + waits.size();
    }
};

struct Run {
    // These are set before any other thread knows of it.
    unsigned made_at = forks;
    pthread_t thread = pthread_self();
    std::shared_ptr<Model> model;
    bool is_timed = false;
    bool is_capture = false;
    bool is_step = false;
    bool polls_memory = false;
    int gpu = -1;
    int64_t began_ns = 0;
    int64_t host_bytes_before = 0;

    std::atomic<bool> has_ended{false};
    std::atomic<unsigned> troubles{0};

    std::mutex mutex; // guards the rest while it is open
    Notes notes;
    bool has_backward = false;
    bool is_after_backward = false;
    const Layer *backward_layer = &outside_model; // the latest

    bool is_open() const
    {
        return !has_ended && made_at == forks;
    }

    bool has_room()
    {
        if (notes.count() >= Notes::max_count)
            troubles |= too_long;
        return !has_ended && !(troubles & too_long);
    }

    const Layer *origin_of(uint64_t forward_thread, int64_t sequence_number)
    {
        const auto &all = notes.origins[forward_thread];
        auto after = std::partition_point(all.begin(), all.end(), [&](const auto &origin) {
            return origin.first <= sequence_number;
        });
        return after == all.begin() ? &outside_model : after[-1].second;
    }

    void note_memory(int64_t bytes)
    {
        if (!notes.stays.empty())
            notes.stays.back().peak_bytes = std::max(notes.stays.back().peak_bytes, bytes);
    }
};

} // namespace exectime_torch

#endif
