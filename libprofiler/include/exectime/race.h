/* Races: which of several pieces of work is faster, by how much, and how surely.
 *
 * The entrants take short turns in random order, so that all meet the same machine, and each is
 * compared with the first. A race belongs to one thread at a time. */
#ifndef EXECTIME_RACE_H
#define EXECTIME_RACE_H

#include <exectime/measure.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct exectime_entrant {
    size_t struct_size;
    exectime_backend *backend; /* whose timer times it */
    exectime_measure_fn work;
    /* May be NULL. As in exectime_measure_options: a host's clock around queued work needs it. */
    exectime_measure_fn wait_for_device;
    void *user; /* for both */
} exectime_entrant;

typedef struct exectime_race_options {
    size_t struct_size;
    const double *threshold_percent; /* the change that matters; NULL for 2 */
    int64_t max_ns;                  /* after the warm-up; 0 means 30 s. Five rounds always run */
    uint64_t seed;                   /* of the order of turns; 0 takes one from the clock */
    /* For entrants that live in processes of their own: about how long it takes to start them all.
     * The race then asks for new processes now and again, as two of one program differ a little. */
    int64_t restart_ns;
} exectime_race_options;

typedef enum exectime_outcome {
    EXECTIME_OUTCOME_INCONCLUSIVE = 0,
    EXECTIME_OUTCOME_BASELINE = 1,
    EXECTIME_OUTCOME_SAME = 2, /* the whole interval is within the threshold */
    EXECTIME_OUTCOME_SLOWER = 3,
    EXECTIME_OUTCOME_FASTER = 4
} exectime_outcome;

/* It is used in arrays, so it has no struct_size. All zero for an entrant that was withdrawn. */
typedef struct exectime_standing {
    exectime_outcome outcome;
    int64_t median_ns; /* of one call: the baseline's median, times `ratio` */
    double ratio;      /* its time over the baseline's */
    double ratio_low;  /* these two hold the true ratio at least 95 times in 100 */
    double ratio_high;
    uint64_t rounds;
    double waited_share; /* how much of its threads' time went in waiting for a core */
    /* Other programs held up most of its turns, or the baseline's, in a way that cannot be taken
     * out, so the interval is wide. It happens with several threads on a busy machine. */
    bool crowded;
} exectime_standing;

/* Races `count` entrants until it knows or its time is up, and fills `count` standings. The errors
 * are those of exectime_measure. Work that takes no time is EXECTIME_ERROR_TIMER. */
EXECTIME_API exectime_status *exectime_compare(const exectime_entrant *entrants, size_t count,
                                               const exectime_race_options *options,
                                               exectime_standing *standings);

/* The same step by step, for entrants that run elsewhere: ask for a turn, and record its lap. */

typedef enum exectime_race_step {
    EXECTIME_RACE_DONE = 0,
    EXECTIME_RACE_RUN = 1,    /* call the entrant `warmup` times, then time `calls` calls */
    EXECTIME_RACE_RESTART = 2 /* start new processes for the entrants that are still racing */
} exectime_race_step;

typedef struct exectime_turn {
    exectime_race_step step;
    size_t entrant;
    uint64_t round;
    uint64_t warmup;
    uint64_t calls;
} exectime_turn;

/* The timed calls of one turn, together. Only `ns` is needed. */
typedef struct exectime_lap {
    int64_t ns;
    int64_t cpu_ns;    /* these two are sums over the threads of the process */
    int64_t waited_ns; /* for a core */
    bool on_device;    /* the work may have gone on while the host waited for a core */
} exectime_lap;

typedef struct exectime_race exectime_race;

EXECTIME_API exectime_status *exectime_race_new(size_t count, const exectime_race_options *options,
                                                exectime_race **race);
EXECTIME_API void exectime_race_free(exectime_race *race);

/* `now_ns` is any steady clock's. A turn to run must be recorded, or its entrant withdrawn. */
EXECTIME_API exectime_status *exectime_race_next(exectime_race *race, int64_t now_ns,
                                                 exectime_turn *turn);
EXECTIME_API exectime_status *exectime_race_record(exectime_race *race, const exectime_lap *lap);

/* For an entrant that failed. If it was the baseline, the race begins anew with the next one. */
EXECTIME_API void exectime_race_withdraw(exectime_race *race, size_t entrant);

/* False once it is withdrawn, or its standing is known well enough. */
EXECTIME_API bool exectime_race_is_racing(const exectime_race *race, size_t entrant);

/* At any time. It is all zero until the entrant has run five rounds. */
EXECTIME_API exectime_status *exectime_race_standing(const exectime_race *race, size_t entrant,
                                                     exectime_standing *standing);

/* Times one call of the entrant's work, with what the machine did to this process meanwhile. */
EXECTIME_API exectime_status *exectime_time_lap(const exectime_entrant *entrant, exectime_lap *lap);

#ifdef __cplusplus
}
#endif

#endif
