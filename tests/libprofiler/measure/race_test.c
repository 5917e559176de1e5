/* Races on a simulated machine, whose clock is a number. EXECTIME_RACES sets how many each test
 * runs.
 */
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "tests/observer/fake_timer.h"
#include "tests/support/support.h"

#include <exectime/race.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MS XT_MILLISECOND
#define CALL_NS 13e6
#define START_NS 6e8

/* Spreads are standard deviations of logarithms. */
typedef struct machine {
    const char *name;
    double jitter; /* of each lap */
    double tails;  /* the share of laps that take up to ten times as long, unexplained */
    double drift;  /* of the speed, from one lap to the next; it wanders about 30 times that */
    double process_spread; /* of each process */
    double preempted;      /* the share of laps that wait for a core, twice their time on average */
    int threads[2];
} machine;

static const machine machines[] = {
    {"quiet", 0.01, 0, 0, 0.002, 0, {1, 1}},
    {"noisy host", 0.03, 0.01, 0.01, 0.004, 0, {1, 1}},
    {"busy", 0.03, 0.01, 0.01, 0.004, 0.95, {1, 1}},
    {"heavy tails", 0.03, 0.1, 0.005, 0.004, 0, {1, 1}},
    {"unlike processes", 0.02, 0, 0.005, 0.008, 0, {1, 1}},
    {"two threads, nearly idle", 0.03, 0.01, 0.01, 0.004, 0.1, {2, 2}},
};
static const machine crowded[] = {
    {"two threads, busy", 0.03, 0.01, 0.01, 0.004, 0.99, {2, 2}},
    {"one against two, busy", 0.03, 0.01, 0.01, 0.004, 0.99, {1, 2}},
};

static uint64_t seed;

static double uniform(void)
{
    return (double)(test_random(&seed) % 1000000 + 1) / 1000001;
}

static double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

static exectime_lap simulate_lap(const machine *on, double ns, int threads)
{
    ns *= exp(on->jitter * normal() + (uniform() < on->tails ? 2.3 * uniform() : 0));
    double held_up = uniform() < on->preempted ? 4 * ns * uniform() : 0;
    /* A thread that waits for another spins, and that counts as running. */
    double spun = threads > 1 ? 0.4 * held_up : 0;
    return (exectime_lap){(int64_t)(ns + held_up), (int64_t)(threads * ns + spun),
                          (int64_t)(threads * held_up - spun), false};
}

typedef struct result {
    exectime_standing standing;
    double seconds;
} result;

static result simulate(const machine *on, double ratio, double threshold)
{
    double start_ns = START_NS * (1 + on->preempted), now_ns = 0, speed = 0, offsets[2];
    exectime_race_options options =
        EXECTIME_STRUCT(exectime_race_options, .threshold_percent = &threshold,
                        .seed = test_random(&seed) | 1, .restart_ns = (int64_t)start_ns);
    exectime_race *race;
    assert_ok(exectime_race_new(2, &options, &race));
    exectime_status *status = NULL;
    for (exectime_turn turn = {.step = EXECTIME_RACE_RESTART}; turn.step && !status;) {
        if (turn.step == EXECTIME_RACE_RESTART) {
            now_ns += start_ns;
            offsets[0] = on->process_spread * normal();
            offsets[1] = on->process_spread * normal() + log(ratio);
        } else {
            speed = 0.999 * speed + on->drift * normal();
            double ns = CALL_NS * (double)turn.calls * exp(speed + offsets[turn.entrant]);
            exectime_lap lap = simulate_lap(on, ns, on->threads[turn.entrant]);
            now_ns += (double)lap.ns * (1 + (double)turn.warmup / (double)turn.calls);
            status = exectime_race_record(race, &lap);
        }
        status = status ? status : exectime_race_next(race, (int64_t)now_ns, &turn);
    }
    assert_ok(status);
    result found = {.seconds = now_ns / 1e9};
    assert_ok(exectime_race_standing(race, 1, &found.standing));
    exectime_race_free(race);
    return found;
}

/* Shares of the races, at a threshold of 2%. */
typedef struct tally {
    double passed, failed, held, close, misjudged, seconds;
} tally;

static tally race_often(const machine *on, double ratio)
{
    const char *asked = getenv("EXECTIME_RACES");
    long races = asked ? strtol(asked, NULL, 10) : 200;
    tally sum = {0};
    double one = 1 / (double)races;
    seed = (uint64_t)(ratio * 1000);
    for (long i = 0; i < races; i++) {
        result found = simulate(on, ratio, 2);
        exectime_standing *standing = &found.standing;
        sum.passed += one * (standing->ratio_high <= 1.02);
        sum.failed += one * (standing->ratio_low > 1.02);
        sum.held += one * (standing->ratio_low <= ratio && ratio <= standing->ratio_high);
        sum.close += one * (fabs(standing->ratio - ratio) <= 0.02);
        sum.misjudged +=
            one * ((standing->outcome == EXECTIME_OUTCOME_SLOWER && ratio <= 1) ||
                   (standing->outcome == EXECTIME_OUTCOME_FASTER && ratio >= 1) ||
                   (standing->outcome == EXECTIME_OUTCOME_SAME && fabs(ratio - 1) > 0.021));
        sum.seconds += one * found.seconds;
    }
    if (asked)
        fprintf(
            stderr,
            "%-26s %.2f: passed %.3f, failed %.3f, held %.3f, close %.3f, misjudged %.3f, %.1f s\n",
            on->name, ratio, sum.passed, sum.failed, sum.held, sum.close, sum.misjudged,
            sum.seconds);
    return sum;
}

START_TEST(an_unchanged_model_passes)
{
    tally found = race_often(&machines[_i], 1);
    ck_assert_double_le(found.failed, 0.002);
    ck_assert_double_le(found.misjudged, 0.01);
    ck_assert_double_ge(found.passed, 0.9);
    ck_assert_double_ge(found.held, 0.95);
}
END_TEST

START_TEST(five_percent_slower_fails)
{
    tally found = race_often(&machines[_i], 1.05);
    ck_assert_double_le(found.passed, 0.002);
    ck_assert_double_ge(found.failed, 0.95);
    ck_assert_double_ge(found.close, 0.95);
    ck_assert_double_ge(found.held, 0.95);
}
END_TEST

/* Here a race looks most often, and each look is a chance to stop on a fluke. */
START_TEST(the_interval_holds_at_the_threshold)
{
    ck_assert_double_ge(race_often(&machines[_i], 1.02).held, 0.94);
}
END_TEST

START_TEST(a_large_change_is_found_at_once)
{
    tally found = race_often(&machines[_i], 0.5);
    ck_assert_double_ge(found.held, 0.95);
    ck_assert_double_le(found.misjudged, 0);
    ck_assert_double_le(found.seconds, 10);
}
END_TEST

START_TEST(several_threads_on_a_busy_machine_get_no_wrong_verdict)
{
    static const double ratios[] = {1, 1.05, 0.6};
    for (size_t i = 0; i < XT_LENGTH(ratios); i++) {
        tally found = race_often(&crowded[_i], ratios[i]);
        ck_assert_double_le(found.misjudged, 0);
        ck_assert_double_ge(found.held, 0.99);
    }
    result tenfold = simulate(&crowded[_i], 10, 2);
    ck_assert(tenfold.standing.crowded);
    ck_assert_int_eq(tenfold.standing.outcome, EXECTIME_OUTCOME_SLOWER);
}
END_TEST

/* Runs laps without noise. The entrant `failing` is withdrawn in its eighth round. */
static exectime_race *race_of_three(size_t failing, uint64_t firsts[3])
{
    static const int64_t costs[] = {2 * MS, 4 * MS, 40 * MS};
    exectime_race *race;
    exectime_race_options options = EXECTIME_STRUCT(exectime_race_options, .seed = 1);
    assert_ok(exectime_race_new(3, &options, &race));
    exectime_turn turn, before = {0};
    for (int64_t now_ns = 0;; before = turn) {
        assert_ok(exectime_race_next(race, now_ns, &turn));
        if (turn.step == EXECTIME_RACE_DONE)
            return race;
        ck_assert(exectime_race_is_racing(race, turn.entrant));
        firsts[turn.entrant] += turn.round != before.round;
        exectime_lap lap = {.ns = costs[turn.entrant] * (int64_t)turn.calls};
        now_ns += lap.ns;
        if (turn.entrant == failing && turn.round == 8)
            exectime_race_withdraw(race, failing);
        else
            assert_ok(exectime_race_record(race, &lap));
    }
}

START_TEST(the_rest_race_on_when_one_is_withdrawn)
{
    uint64_t firsts[3] = {0};
    exectime_race *race = race_of_three((size_t)_i, firsts);
    exectime_standing withdrawn, baseline, last;
    assert_ok(exectime_race_standing(race, (size_t)_i, &withdrawn));
    assert_ok(exectime_race_standing(race, (size_t)!_i, &baseline));
    assert_ok(exectime_race_standing(race, 2, &last));
    ck_assert_uint_eq(withdrawn.rounds, 0);
    ck_assert_int_eq(baseline.outcome, EXECTIME_OUTCOME_BASELINE);
    ck_assert_double_eq_tol(last.ratio, _i ? 20 : 10, 1e-6);
    ck_assert_int_eq(last.median_ns, 40 * MS);
    ck_assert(firsts[0] && firsts[1] && firsts[2]);
    exectime_race_free(race);
}
END_TEST

START_TEST(misuse_is_refused)
{
    exectime_race *race;
    double threshold = NAN;
    exectime_race_options options =
        EXECTIME_STRUCT(exectime_race_options, .threshold_percent = &threshold);
    assert_fails(exectime_race_new(2, &options, &race), EXECTIME_ERROR_ARGUMENT, "threshold");
    assert_fails(exectime_race_new(0, NULL, &race), EXECTIME_ERROR_ARGUMENT, "one entrant");
    assert_ok(exectime_race_new(2, NULL, &race));
    exectime_lap lap = {.ns = -1};
    exectime_turn turn;
    assert_fails(exectime_race_record(race, &lap), EXECTIME_ERROR_ARGUMENT, "no turn");
    assert_ok(exectime_race_next(race, 0, &turn));
    assert_fails(exectime_race_record(race, &lap), EXECTIME_ERROR_ARGUMENT, "negative");
    assert_fails(exectime_race_next(race, 0, &turn), EXECTIME_ERROR_ARGUMENT, "not recorded");
    exectime_race_free(race);
}
END_TEST

START_TEST(functions_race_on_their_own_backends_timers)
{
    fake_clock host, device;
    fake_clock *clocks[] = {&host, &device};
    exectime_entrant entrants[2];
    for (size_t i = 0; i < 2; i++) {
        entrants[i] = EXECTIME_STRUCT(exectime_entrant, .work = fake_work, .user = clocks[i],
                                      .backend = fake_backend("fake", clocks[i], i == 0));
        clocks[i]->per_call_ns = i ? 30000 : 100000;
        clocks[i]->finished_until_ns = INT64_MAX;
    }
    exectime_race_options options = EXECTIME_STRUCT(exectime_race_options, .max_ns = 1);
    exectime_standing standings[2];
    assert_ok(exectime_compare(entrants, 2, &options, standings));
    ck_assert_int_eq(standings[0].median_ns, 100000);
    ck_assert_int_eq(standings[1].median_ns, 30000);
    ck_assert_int_eq(standings[1].outcome, EXECTIME_OUTCOME_FASTER);
    ck_assert_uint_eq(standings[1].rounds, 5);

    device.per_call_ns = 0;
    assert_fails(exectime_compare(entrants, 2, NULL, standings), EXECTIME_ERROR_TIMER, "no time");
    host.failing_call = host.calls + 3;
    exectime_status *status = exectime_compare(entrants, 1, NULL, standings);
    ck_assert_ptr_nonnull(status);
    exectime_status_free(status);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_int_eq(clocks[i]->timer_count, 0);
        exectime_backend_free(entrants[i].backend);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("races", &tests);
    int count = (int)XT_LENGTH(machines);
    tcase_add_loop_test(tests, an_unchanged_model_passes, 0, count);
    tcase_add_loop_test(tests, five_percent_slower_fails, 0, count);
    tcase_add_loop_test(tests, the_interval_holds_at_the_threshold, 0, count);
    tcase_add_loop_test(tests, a_large_change_is_found_at_once, 0, count);
    tcase_add_loop_test(tests, several_threads_on_a_busy_machine_get_no_wrong_verdict, 0, 2);
    tcase_add_loop_test(tests, the_rest_race_on_when_one_is_withdrawn, 0, 2);
    tcase_add_test(tests, misuse_is_refused);
    tcase_add_test(tests, functions_race_on_their_own_backends_timers);
    return suite;
}
