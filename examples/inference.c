/* Times inference code where it stands, and draws one more run on a timeline: inference TRACE */
#include <exectime/measure.h>
#include <exectime/trace.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 4096 };

static float input[ELEMENTS], on_device[ELEMENTS], output[ELEMENTS];

static void infer(volatile float *values)
{
    for (size_t i = 0; i < ELEMENTS; i++)
        values[i] = 2 * values[i] + 1;
}

static exectime_status *measure(exectime_backend *backend)
{
    exectime_measure_options options =
        EXECTIME_STRUCT(exectime_measure_options, .warmup = 5, .repeat = 20);
    exectime_measurement *result;
    exectime_status *status;

    EXECTIME_MEASURE_BEGIN(backend, &options)
    EXECTIME_MEASURE_COPY(memcpy(on_device, input, sizeof input));
    infer(on_device);
    EXECTIME_MEASURE_COPY(memcpy(output, on_device, sizeof output));
    EXECTIME_MEASURE_END(&result, &status)

    if (result)
        printf("%g after %" PRId64 " ns\n", (double)output[0], result->median_ns);
    exectime_measurement_free(result);
    return status;
}

static exectime_status *execute(exectime_observer *observer, exectime_backend *backend)
{
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Scale", .size = 2 * sizeof on_device);
    exectime_run *run;
    exectime_token *token;
    exectime_observer_run_begin(observer, &run);
    exectime_status *status = exectime_observer_op_begin_unprepared(run, backend, &op, &token);
    infer(on_device);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    return status;
}

/* Frees the status. Returns whether it was an error. */
static bool complain(exectime_status *status)
{
    bool failed = status != NULL;
    if (failed)
        fprintf(stderr, "inference: %s\n", exectime_status_message(status));
    exectime_status_free(status);
    return failed;
}

static bool draw(const char *path, exectime_backend *backend)
{
    exectime_trace *trace;
    bool failed = complain(exectime_trace_open(path, NULL, &trace));
    failed |= complain(execute(exectime_trace_observer(trace), backend));
    failed |= complain(exectime_trace_close(trace, 1000000000));
    return !failed;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: inference TRACE\n");
        return 2;
    }
    exectime_backend *cpu;
    bool done = !complain(exectime_cpu_backend_new("cpu", &cpu)) && !complain(measure(cpu)) &&
                draw(argv[1], cpu);
    exectime_backend_free(cpu);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
