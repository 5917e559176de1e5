#include "scheduler/window.h"

#include "scheduler/random.h"

#define NEARBY 3 /* positions in the order */

/* What annealing lowers. It gives up as soon as that is past the limit. */
static int64_t energy(const xt_window *window, const xt_arrangement *tried, int64_t limit)
{
    int64_t idle_from[XT_MAX_BACKENDS];
    int64_t ends[XT_WINDOW_TASKS];
    int64_t work = 0;
    for (size_t number = 0; number < window->count; number++) {
        idle_from[tried->backends[number]] = 0;
        work += window->members[number].op->cost[tried->backends[number]];
    }
    int64_t waste = (work >> 6) * window->work_weight;
    int64_t longest = 0;
    for (size_t position = 0; position < window->count && longest + waste <= limit; position++) {
        size_t number = tried->order[position];
        size_t backend = tried->backends[number];
        const xt_window_member *member = &window->members[number];
        int64_t start = xt_max(idle_from[backend], member->release[backend]);
        for (size_t i = 0; i < member->link_count; i++) {
            const xt_window_link *link = &member->links[i];
            size_t from = tried->backends[link->writer];
            start = xt_max(start,
                           ends[link->writer] + link->move[from * window->place_count + backend]);
        }
        ends[number] = idle_from[backend] = start + member->op->cost[backend];
        longest = xt_max(longest, ends[number] + member->tail[backend]);
    }
    return longest + waste;
}

/* Moves a member in the order, anywhere between its neighbours. False if it passed none that share
 * its backend, which changes no time. */
static bool reorder(const xt_window *window, xt_arrangement *tried, size_t position,
                    uint64_t *random)
{
    uint8_t number = tried->order[position];
    uint32_t neighbours = window->members[number].neighbours;
    size_t first = position;
    size_t last = position;
    while (first && !(neighbours >> tried->order[first - 1] & 1))
        first--;
    while (last + 1 < window->count && !(neighbours >> tried->order[last + 1] & 1))
        last++;
    size_t target = first + xt_random_below(random, last - first + 1);
    bool changed = false;
    while (position != target) {
        size_t next = position < target ? position + 1 : position - 1;
        tried->order[position] = tried->order[next];
        changed |= tried->backends[tried->order[next]] == tried->backends[number];
        position = next;
    }
    tried->order[target] = number;
    return changed;
}

static bool send(const xt_window *window, xt_arrangement *tried, size_t number, size_t backend)
{
    if (tried->backends[number] == backend ||
        !(window->members[number].op->allowed & xt_only(backend)))
        return false;
    tried->backends[number] = (uint8_t)backend;
    return true;
}

static size_t other_backend(const xt_window *window, size_t backend, uint64_t *random)
{
    size_t other = xt_random_below(random, window->backend_count - 1);
    return other + (other >= backend);
}

/* With one that runs at about the same time. */
static bool exchange(const xt_window *window, xt_arrangement *tried, size_t position,
                     uint64_t *random)
{
    size_t first = position > NEARBY ? position - NEARBY : 0;
    size_t limit = position + NEARBY < window->count ? position + NEARBY + 1 : window->count;
    size_t number = tried->order[position];
    size_t other = tried->order[first + xt_random_below(random, limit - first)];
    size_t vacated = tried->backends[number];
    if (!send(window, tried, number, tried->backends[other]))
        return false;
    send(window, tried, other, vacated);
    return true;
}

/* Some of its neighbours go along, to keep their values from moving. */
static bool send_together(const xt_window *window, xt_arrangement *tried, size_t number,
                          size_t backend, uint64_t *random)
{
    bool sent = send(window, tried, number, backend);
    XT_EACH_PLACE (member, window->members[number].neighbours & xt_random(random))
        sent |= send(window, tried, member, backend);
    return sent;
}

/* Its backend and another trade a stretch of their work. */
static bool trade(const xt_window *window, xt_arrangement *tried, size_t position, size_t other,
                  uint64_t *random)
{
    size_t own = tried->backends[tried->order[position]];
    size_t limit = position + 2 + xt_random_below(random, XT_WINDOW_TASKS - 1);
    bool sent = false;
    for (; position < limit && position < window->count; position++) {
        size_t member = tried->order[position];
        size_t backend = tried->backends[member];
        if (backend == own || backend == other)
            sent |= send(window, tried, member, own + other - backend);
    }
    return sent;
}

/* Makes a random change, of a kind chosen by percentages. False if it changes no time. */
static bool change(const xt_window *window, xt_arrangement *tried, uint64_t *random)
{
    size_t position = xt_random_below(random, window->count);
    size_t number = tried->order[position];
    size_t other = other_backend(window, tried->backends[number], random);
    size_t kind = xt_random_below(random, 100);
    if (kind < 35) {
        bool sent = kind >= 5 && send(window, tried, number, other);
        return reorder(window, tried, position, random) || sent;
    }
    if (kind < 60)
        return exchange(window, tried, position, random);
    if (kind < 78)
        return send_together(window, tried, number, other, random);
    return trade(window, tried, position, other, random);
}

/* About -log2 of a random fraction, times the temperature. */
static int64_t allowance(int64_t temperature, uint64_t *random)
{
    uint32_t bits = xt_random(random);
    int64_t halvings = __builtin_clz(bits | 1 << 20);
    return temperature * halvings + (temperature >> 4) * (bits & 15);
}

void xt_window_anneal(xt_window *window, size_t tries, int64_t temperature, uint64_t *random)
{
    uint64_t chance = *random;
    int64_t current = energy(window, &window->arrangement, INT64_MAX);
    while (tries--) {
        xt_arrangement tried = window->arrangement;
        if (change(window, &tried, &chance)) {
            int64_t limit = current + allowance(temperature, &chance);
            int64_t reached = energy(window, &tried, limit);
            if (reached > limit)
                continue;
            current = reached;
        }
        window->arrangement = tried;
    }
    *random = chance;
}
