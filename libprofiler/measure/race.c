/* Whose turn it is, and when to stop. A race warms its entrants up and finds how many calls fill a
 * turn. Then come rounds, of one turn for each entrant, in heats (see ratio.h). */
#include <exectime/race.h>

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/measure/standing.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

#define DEFAULT_MAX_NS (30 * XT_SECOND)
#define DEFAULT_THRESHOLD_PERCENT 2.0
#define TURN_NS 5e6
#define MAX_CALLS (1 << 24)
#define MAX_CALLS_THAT_READ_ZERO 10000
/* After another entrant's turn, the caches are cold and a pool's threads asleep. That shows in
 * calls shorter than these, so their turns begin with calls that are not timed. */
#define SHORT_CALL_NS 1e7
#define SHORT_PARALLEL_CALL_NS 1e8
#define MIN_HEAT_ROUNDS 10
#define MIN_HEAT_NS (200 * XT_MILLISECOND)
#define HEAT_OVER_RESTART 2.5
/* Two processes of one model were seen to differ by 0.5%, as a standard deviation. */
#define PROCESS_SPREAD 0.008
#define SAME_PROCESS_SPREAD 0.003

typedef struct entrant {
    xt_laps laps;
    double call_ns; /* as the warm-up found it; 0 until then */
    bool called;    /* in its present process */
    bool withdrawn;
    bool settled;
} entrant;

struct exectime_race {
    xt_race_rules rules;
    int64_t max_ns;
    int64_t restart_ns;
    unsigned short random[3];
    entrant *entrants;
    size_t count;
    size_t *waiting; /* those that are still to run in this round */
    size_t waiting_count;
    exectime_turn turn; /* the last that was given out */
    bool unrecorded;
    bool begun; /* the warm-up is over */
    uint64_t rounds;
    uint64_t next_look; /* a count of rounds */
    int64_t deadline_ns;
    size_t heat;
    uint64_t heat_first_round;
    int64_t heat_began_ns;
};

static double count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores);
}

exectime_status *exectime_race_new(size_t count, const exectime_race_options *options,
                                   exectime_race **race)
{
    if (!race)
        return xt_null_argument(__func__);
    *race = NULL;
    exectime_race_options given;
    XT_TRY(xt_sized_read(&given, sizeof given, options, "exectime_race_options"));
    double percent = given.threshold_percent ? *given.threshold_percent : DEFAULT_THRESHOLD_PERCENT;
    if (!count)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a race needs at least one entrant");
    if (!isfinite(percent) || percent < 0 || given.max_ns < 0 || given.restart_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "a race's threshold and times must be finite, and not negative");
    exectime_race *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    uint64_t seed = given.seed ? given.seed : (uint64_t)xt_now_ns();
    *made = (exectime_race){
        .rules = {percent / 100, given.restart_ns ? PROCESS_SPREAD : SAME_PROCESS_SPREAD,
                  count_cores()},
        .max_ns = given.max_ns ? given.max_ns : DEFAULT_MAX_NS,
        .restart_ns = given.restart_ns,
        .random = {(unsigned short)(seed >> 32), (unsigned short)seed,
                   (unsigned short)(seed >> 16)},
        .entrants = calloc(count, sizeof *made->entrants),
        .waiting = calloc(count, sizeof *made->waiting),
    };
    if (!made->entrants || !made->waiting) {
        exectime_race_free(made);
        return xt_no_memory();
    }
    made->count = count;
    for (size_t i = 0; i < count; i++)
        made->entrants[i].laps.calls = 1;
    *race = made;
    return NULL;
}

void exectime_race_free(exectime_race *race)
{
    if (!race)
        return;
    for (size_t i = 0; i < race->count; i++)
        free(race->entrants[i].laps.items);
    free(race->entrants);
    free(race->waiting);
    free(race);
}

/* NULL if all are withdrawn. */
static entrant *baseline_of(const exectime_race *race)
{
    for (size_t i = 0; i < race->count; i++)
        if (!race->entrants[i].withdrawn)
            return &race->entrants[i];
    return NULL;
}

bool exectime_race_is_racing(const exectime_race *race, size_t number)
{
    return race && number < race->count && !race->entrants[number].withdrawn &&
           !race->entrants[number].settled;
}

void exectime_race_withdraw(exectime_race *race, size_t number)
{
    if (!race || number >= race->count)
        return;
    bool was_baseline = &race->entrants[number] == baseline_of(race);
    race->entrants[number].withdrawn = true;
    race->unrecorded &= race->turn.entrant != number;
    if (!was_baseline || !race->begun)
        return;
    /* Those that had settled ran no more rounds, and their processes may be gone. */
    for (size_t i = 0; i < race->count; i++) {
        xt_laps *laps = &race->entrants[i].laps;
        *laps = (xt_laps){.items = laps->items, .capacity = laps->capacity, .calls = laps->calls};
        race->entrants[i].settled = false;
    }
    race->begun = race->unrecorded = false;
    race->rounds = race->next_look = race->waiting_count = 0;
}

exectime_status *exectime_race_standing(const exectime_race *race, size_t number,
                                        exectime_standing *standing)
{
    if (!race || !standing)
        return xt_null_argument(__func__);
    if (number >= race->count)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the race has no entrant %zu", number);
    *standing = (exectime_standing){0};
    const entrant *one = &race->entrants[number];
    bool settled;
    return one->withdrawn
               ? NULL
               : xt_judge(&one->laps, &baseline_of(race)->laps, &race->rules, standing, &settled);
}

/* Grows the calls of a turn until they fill it. The first call is cold, and tells nothing. */
static exectime_status *calibrate(entrant *one, size_t number, const exectime_lap *lap)
{
    double calls = (double)one->laps.calls;
    if (!lap->ns && calls >= MAX_CALLS_THAT_READ_ZERO)
        return xt_error(EXECTIME_ERROR_TIMER, "entrant %zu took no time in %.0f calls", number,
                        calls);
    double ns = fmax(1, (double)lap->ns - (double)lap->waited_ns);
    ns = fmax(ns, fmin((double)lap->ns, (double)lap->cpu_ns));
    if (one->called && (ns >= TURN_NS / 2 || calls >= MAX_CALLS))
        one->call_ns = ns / calls;
    if (one->called)
        one->laps.calls = (uint64_t)fmin(ceil(calls * fmin(TURN_NS / ns, 10)), MAX_CALLS);
    return NULL;
}

exectime_status *exectime_race_record(exectime_race *race, const exectime_lap *lap)
{
    if (!race || !lap)
        return xt_null_argument(__func__);
    if (!race->unrecorded)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "no turn of the race is waiting for its lap");
    if (lap->ns < 0 || lap->cpu_ns < 0 || lap->waited_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a lap's times cannot be negative");
    entrant *one = &race->entrants[race->turn.entrant];
    XT_TRY(race->begun ? xt_laps_add(&one->laps, lap, race->heat)
                       : calibrate(one, race->turn.entrant, lap));
    one->called = true;
    race->unrecorded = false;
    return NULL;
}

static void begin_heat(exectime_race *race, int64_t now_ns)
{
    race->heat++;
    race->heat_first_round = race->rounds;
    race->heat_began_ns = now_ns;
}

static void begin(exectime_race *race, int64_t now_ns)
{
    /* What a turn costs besides its calls must weigh the same on entrants that are close. */
    const entrant *baseline = baseline_of(race);
    for (size_t i = 0; i < race->count; i++)
        if (fabs(log(race->entrants[i].call_ns / baseline->call_ns)) < 1)
            race->entrants[i].laps.calls = baseline->laps.calls;
    race->begun = true;
    race->deadline_ns = xt_add_ns(now_ns, race->max_ns);
    begin_heat(race, now_ns);
}

/* Retires the entrants whose standing is known, and the baseline with the last of them. */
static exectime_status *look(exectime_race *race)
{
    entrant *baseline = baseline_of(race);
    bool open = false, alone = true;
    for (entrant *one = baseline + 1; one < race->entrants + race->count; one++) {
        exectime_standing standing;
        if (!one->withdrawn && !one->settled)
            XT_TRY(xt_judge(&one->laps, &baseline->laps, &race->rules, &standing, &one->settled));
        open |= !one->withdrawn && !one->settled;
        alone &= one->withdrawn;
    }
    baseline->settled = !open && (!alone || race->heat > 1);
    race->next_look = race->rounds + 1 + race->rounds / 16;
    return NULL;
}

/* What follows a whole round. */
static exectime_status *choose_step(exectime_race *race, int64_t now_ns, exectime_race_step *step)
{
    *step = EXECTIME_RACE_RUN;
    if (race->rounds < XT_MIN_ROUNDS)
        return NULL;
    double heat_ns = fmax(MIN_HEAT_NS, HEAT_OVER_RESTART * (double)race->restart_ns);
    bool heat_over = race->rounds - race->heat_first_round >= MIN_HEAT_ROUNDS &&
                     (double)(now_ns - race->heat_began_ns) >= heat_ns &&
                     (race->deadline_ns - now_ns) / 2 > race->restart_ns;
    if (heat_over || race->rounds >= race->next_look)
        XT_TRY(look(race));
    if (baseline_of(race)->settled || now_ns >= race->deadline_ns) {
        *step = EXECTIME_RACE_DONE;
    } else if (heat_over) {
        begin_heat(race, now_ns);
        if (race->restart_ns)
            *step = EXECTIME_RACE_RESTART;
    }
    return NULL;
}

/* One rule for all in a round, or it would favour some. */
static bool needs_lead_in(const exectime_race *race)
{
    for (size_t i = 0; i < race->count; i++) {
        const entrant *one = &race->entrants[i];
        double short_ns = xt_laps_are_parallel(&one->laps) ? SHORT_PARALLEL_CALL_NS : SHORT_CALL_NS;
        if (exectime_race_is_racing(race, i) && one->call_ns < short_ns)
            return true;
    }
    return false;
}

static uint64_t warmup_of(const exectime_race *race, const entrant *one)
{
    bool lead_in = one->call_ns < SHORT_PARALLEL_CALL_NS && needs_lead_in(race);
    return race->begun && (lead_in || !one->called) ? 1 + one->laps.calls / 4 : 0;
}

/* Lines up those that still need warming up, or else a round. */
static exectime_status *line_up(exectime_race *race, int64_t now_ns, exectime_race_step *step)
{
    *step = EXECTIME_RACE_RUN;
    for (size_t i = 0; i < race->count; i++)
        if (!race->entrants[i].withdrawn && race->entrants[i].call_ns == 0)
            race->waiting[race->waiting_count++] = i;
    if (race->waiting_count)
        return NULL;
    if (!race->begun)
        begin(race, now_ns);
    if (race->turn.step == EXECTIME_RACE_RESTART) {
        race->restart_ns = now_ns > race->heat_began_ns ? now_ns - race->heat_began_ns : 1;
        race->heat_began_ns = now_ns;
        for (size_t i = 0; i < race->count; i++)
            race->entrants[i].called = false;
    }
    XT_TRY(choose_step(race, now_ns, step));
    if (*step != EXECTIME_RACE_RUN)
        return NULL;
    for (size_t i = 0; i < race->count; i++)
        if (exectime_race_is_racing(race, i))
            race->waiting[race->waiting_count++] = i;
    race->rounds++;
    return NULL;
}

exectime_status *exectime_race_next(exectime_race *race, int64_t now_ns, exectime_turn *turn)
{
    if (!race || !turn)
        return xt_null_argument(__func__);
    *turn = (exectime_turn){.step = EXECTIME_RACE_DONE};
    if (race->unrecorded)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the race's last turn was not recorded");
    while (baseline_of(race) && !race->unrecorded) {
        exectime_race_step step = EXECTIME_RACE_RUN;
        if (!race->waiting_count)
            XT_TRY(line_up(race, now_ns, &step));
        if (step != EXECTIME_RACE_RUN) {
            turn->step = step;
            break;
        }
        size_t place = (size_t)(erand48(race->random) * (double)race->waiting_count);
        size_t number = race->waiting[place];
        race->waiting[place] = race->waiting[--race->waiting_count];
        const entrant *one = &race->entrants[number];
        race->unrecorded = !one->withdrawn;
        if (race->unrecorded)
            *turn =
                (exectime_turn){step, number, race->rounds, warmup_of(race, one), one->laps.calls};
    }
    race->turn = *turn;
    return NULL;
}
