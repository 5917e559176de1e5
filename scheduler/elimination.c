#include "scheduler/elimination.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "scheduler/heap.h"
#include "scheduler/problem.h"
#include "scheduler/random.h"

#include <stdlib.h>
#include <utlist.h>

/* Limits on the cells that eliminating one variable visits. */
#define MOST_CELLS (INT64_C(1) << XT_MAX_SCOPE)
#define CELLS_OF_REPEATS 512

#define OVERHEAD 400 /* of one variable in one pass, in the budget's units */
#define MOST_PASSES 100

/* A variable in more terms goes last, so that ranking it again and again stays cheap. */
#define MOST_TERMS_RANKED 64

/* A term as one of its variables sees it. */
typedef struct use {
    struct use *next;
    struct use *prev;
    struct live_term *owner;
} use;

typedef struct live_term {
    xt_term term;
    bool derived; /* so its table is for free() */
    use uses[];   /* as its scope */
} live_term;

typedef struct variable {
    use *uses;
    int64_t *own; /* by value: the sum of the terms that are left with this variable alone */
    bool held;    /* it keeps its value in this pass */
    bool eliminated;
    xt_term given;        /* once eliminated: the variables that it depended on, */
    uint8_t *best_values; /* and its best value for each combination of theirs */
} variable;

/* The free variables that share a term with one. */
typedef struct cluster {
    size_t count;
    size_t members[XT_MAX_SCOPE];
    int64_t cells; /* with the variable's own values; past MOST_CELLS, members may be missing */
} cluster;

/* Follows a table while the values of a cluster count up. */
typedef struct cursor {
    const int64_t *cell;
    ptrdiff_t own_stride;
    ptrdiff_t jumps[XT_MAX_SCOPE]; /* when that member steps up and those before it return to 0 */
} cursor;

typedef struct pass {
    xt_sum *sum;
    xt_arena arena;
    variable *variables;
    xt_heap queue; /* by the cells that a variable's elimination would visit */
    size_t *order;
    size_t eliminated;
    cursor *cursors;
    size_t cursor_capacity;
    int64_t budget;
    int64_t cell_limit; /* 0 to share out the budget */
    bool exact;
    uint64_t random;
} pass;

static size_t index_in(const cluster *around, size_t number)
{
    size_t index = 0;
    while (index < around->count && around->members[index] != number)
        index++;
    return index;
}

/* Looks at no more than `most_terms`: with more, it gives up and says MOST_CELLS. */
static void find_cluster(const pass *state, size_t number, size_t most_terms, cluster *around)
{
    around->count = 0;
    around->cells = state->sum->choices[number];
    for (const use *used = state->variables[number].uses; used; used = used->next) {
        if (!most_terms--) {
            around->cells = MOST_CELLS;
            return;
        }
        const xt_term *term = &used->owner->term;
        for (size_t i = 0; i < term->arity; i++) {
            size_t other = term->scope[i];
            if (other == number || state->variables[other].held ||
                index_in(around, other) < around->count)
                continue;
            around->members[around->count++] = other;
            around->cells *= state->sum->choices[other];
            if (around->cells > MOST_CELLS)
                return;
        }
    }
}

static void requeue(pass *state, size_t number)
{
    if (state->variables[number].held || state->variables[number].eliminated)
        return;
    cluster around;
    find_cluster(state, number, MOST_TERMS_RANKED, &around);
    xt_heap_set(&state->queue, number, around.cells);
}

/* A term of one variable joins that one's own costs, which keeps the lists short. */
static exectime_status *add_term(pass *state, const xt_term *term, bool derived)
{
    if (term->arity > 1) {
        live_term *added =
            xt_arena_array(&state->arena, 1, sizeof *added + term->arity * sizeof(use));
        if (added) {
            added->term = *term;
            added->derived = derived;
            for (size_t i = 0; i < term->arity; i++) {
                added->uses[i].owner = added;
                DL_APPEND(state->variables[term->scope[i]].uses, &added->uses[i]);
            }
            return NULL;
        }
    }
    for (size_t value = 0; term->arity == 1 && value < state->sum->choices[*term->scope]; value++)
        state->variables[*term->scope].own[value] += term->table[value];
    if (derived)
        free(term->table);
    return term->arity > 1 ? xt_no_memory() : NULL;
}

static void drop_terms(pass *state, size_t number)
{
    for (const use *used = state->variables[number].uses, *next; used; used = next) {
        next = used->next;
        live_term *live = used->owner;
        for (size_t i = 0; i < live->term.arity; i++)
            DL_DELETE(state->variables[live->term.scope[i]].uses, &live->uses[i]);
        if (live->derived)
            free(live->term.table);
    }
}

static cursor open_cursor(const pass *state, const xt_term *term, size_t number,
                          const cluster *around)
{
    cursor opened = {.cell = term->table};
    ptrdiff_t stride = 1;
    for (size_t i = 0; i < term->arity; i++) {
        size_t other = term->scope[i];
        if (other == number)
            opened.own_stride = stride;
        else if (state->variables[other].held)
            opened.cell += stride * state->sum->values[other];
        else
            opened.jumps[index_in(around, other)] = stride;
        stride *= state->sum->choices[other];
    }
    ptrdiff_t travelled = 0;
    for (size_t i = 0; i < around->count; i++) {
        stride = opened.jumps[i];
        opened.jumps[i] -= travelled;
        travelled += stride * (state->sum->choices[around->members[i]] - 1);
    }
    return opened;
}

/* Fills the variable's `given` table with the least that its terms can add up to. */
static void minimise_over(pass *state, size_t number, size_t cursor_count, size_t rows)
{
    variable *own = &state->variables[number];
    const uint8_t *choices = state->sum->choices;
    uint8_t digits[XT_MAX_SCOPE] = {0};
    for (size_t row = 0;; row++) {
        int64_t least = INT64_MAX;
        uint8_t best = 0;
        for (uint8_t value = 0; value < choices[number]; value++) {
            int64_t total = own->own[value];
            for (size_t i = 0; i < cursor_count; i++)
                total += state->cursors[i].cell[state->cursors[i].own_stride * value];
            best = total < least ? value : best;
            least = xt_min(least, total);
        }
        own->given.table[row] = least;
        own->best_values[row] = best;
        if (row + 1 == rows)
            return;
        size_t place = 0;
        while (++digits[place] == choices[own->given.scope[place]])
            digits[place++] = 0;
        for (size_t i = 0; i < cursor_count; i++)
            state->cursors[i].cell += state->cursors[i].jumps[place];
    }
}

static exectime_status *eliminate(pass *state, size_t number, const cluster *around)
{
    variable *own = &state->variables[number];
    size_t cursor_count = 0;
    for (const use *used = own->uses; used; used = used->next) {
        XT_TRY(XT_RESERVE(state->cursors, state->cursor_capacity, cursor_count + 1));
        state->cursors[cursor_count++] = open_cursor(state, &used->owner->term, number, around);
    }
    size_t rows = (size_t)around->cells / state->sum->choices[number];
    if (!XT_ARENA_NEW(&state->arena, own->given.scope, around->count) ||
        !XT_ARENA_NEW(&state->arena, own->best_values, rows))
        return xt_no_memory();
    own->given.table = calloc(rows, sizeof *own->given.table);
    if (!own->given.table)
        return xt_no_memory();
    for (; own->given.arity < around->count; own->given.arity++)
        own->given.scope[own->given.arity] = around->members[own->given.arity];
    minimise_over(state, number, cursor_count, rows);
    drop_terms(state, number);
    state->budget -= around->cells * (int64_t)(cursor_count + 1) + OVERHEAD;
    state->order[state->eliminated++] = number;
    own->eliminated = true;
    XT_TRY(add_term(state, &own->given, true));
    for (size_t i = 0; i < around->count; i++)
        requeue(state, around->members[i]);
    return NULL;
}

static void hold(pass *state, size_t number)
{
    state->variables[number].held = true;
    state->exact = false;
    for (const use *used = state->variables[number].uses; used; used = used->next)
        for (size_t i = 0; i < used->owner->term.arity; i++)
            requeue(state, used->owner->term.scope[i]);
}

static int64_t affordable_cells(const pass *state)
{
    int64_t share = state->budget / 4 / (int64_t)(state->queue.count + 1);
    return state->cell_limit ? state->cell_limit
                             : xt_min(xt_max(share, CELLS_OF_REPEATS), MOST_CELLS);
}

static exectime_status *eliminate_all(pass *state)
{
    while (state->queue.count) {
        size_t number = xt_heap_pop(&state->queue);
        if (state->variables[number].held)
            continue;
        cluster around;
        find_cluster(state, number, SIZE_MAX, &around);
        if (around.cells <= affordable_cells(state))
            XT_TRY(eliminate(state, number, &around));
        else {
            xt_heap_set(&state->queue, number, around.cells);
            size_t index = xt_random_below(&state->random, around.count + 1);
            hold(state, index < around.count ? around.members[index] : number);
        }
    }
    return NULL;
}

static void choose_values(const pass *state)
{
    xt_sum *sum = state->sum;
    for (size_t index = state->eliminated; index--;) {
        const variable *own = &state->variables[state->order[index]];
        size_t row = 0;
        for (size_t i = own->given.arity; i--;)
            row = row * sum->choices[own->given.scope[i]] + sum->values[own->given.scope[i]];
        sum->values[state->order[index]] = own->best_values[row];
    }
}

static exectime_status *run_pass(pass *state)
{
    const xt_sum *sum = state->sum;
    if (!XT_ARENA_NEW(&state->arena, state->variables, sum->variable_count) ||
        !XT_ARENA_NEW(&state->arena, state->order, sum->variable_count) ||
        !xt_heap_init(&state->queue, &state->arena, sum->variable_count))
        return xt_no_memory();
    for (size_t number = 0; number < sum->variable_count; number++) {
        state->variables[number].held = sum->choices[number] == 1;
        if (!XT_ARENA_NEW(&state->arena, state->variables[number].own, sum->choices[number]))
            return xt_no_memory();
    }
    for (size_t i = 0; i < sum->term_count; i++)
        XT_TRY(add_term(state, &sum->terms[i], false));
    for (size_t number = 0; number < sum->variable_count; number++)
        requeue(state, number);
    XT_TRY(eliminate_all(state));
    choose_values(state);
    return NULL;
}

static void release_pass(pass *state)
{
    for (size_t number = 0; state->variables && number < state->sum->variable_count; number++)
        drop_terms(state, number);
    free(state->cursors);
    xt_arena_release(&state->arena);
}

/* The first pass tries to be exact with half of the budget. Cheaper ones then hold others. */
exectime_status *xt_sum_minimise(xt_sum *sum, int64_t budget)
{
    for (uint64_t round = 0; round < MOST_PASSES && budget > 0; round++) {
        pass state = {.sum = sum,
                      .budget = budget / 2,
                      .cell_limit = round ? CELLS_OF_REPEATS : 0,
                      .exact = true,
                      .random = round};
        exectime_status *status = run_pass(&state);
        release_pass(&state);
        if (status || state.exact)
            return status;
        budget -= budget / 2 - state.budget + OVERHEAD * (int64_t)sum->term_count;
    }
    return NULL;
}
