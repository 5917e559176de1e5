/* Measures an op at a range of sizes, and fills its curve in a store: sweep STORE */
#include <exectime/estimate.h>
#include <exectime/measure.h>
#include <exectime/store.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ELEMENTS = 1 << 20 };

static float input[MOST_ELEMENTS], output[MOST_ELEMENTS];

static exectime_status *relu(void *user)
{
    /* Without `volatile`, the compiler would drop work whose result nobody reads. */
    volatile float *result = output;
    for (size_t i = 0, count = *(const size_t *)user; i < count; i++)
        result[i] = input[i] > 0 ? input[i] : 0;
    return NULL;
}

static exectime_op relu_of(size_t count)
{
    exectime_op op =
        EXECTIME_STRUCT(exectime_op, .name = "Relu", .size = 2 * count * sizeof(float));
    return op;
}

static exectime_status *measure_size(exectime_store *store, exectime_backend *cpu, size_t count)
{
    exectime_measure_options options = EXECTIME_STRUCT(exectime_measure_options, .number = 1,
                                                       .repeat = 5, .min_repeat_ns = 2000000);
    exectime_measurement *result;
    exectime_status *status = exectime_measure(cpu, relu, &count, &options, &result);
    if (status)
        return status;
    exectime_op op = relu_of(count);
    for (size_t i = 0; !status && i < result->repeat_count; i++)
        status = exectime_store_record(store, "cpu", &op, result->repeats[i].ns);
    printf("%9" PRIu64 " bytes: %9" PRId64 " ns, give or take %" PRId64 "\n", op.size,
           result->median_ns, result->stddev_ns);
    exectime_measurement_free(result);
    return status;
}

static exectime_status *sweep(exectime_store *store, exectime_backend *cpu)
{
    exectime_status *status =
        exectime_store_register_device(store, "cpu", exectime_backend_device(cpu));
    for (size_t count = 256; !status && count <= MOST_ELEMENTS; count *= 4)
        status = measure_size(store, cpu, count);

    exectime_op between = relu_of(100000);
    exectime_estimate estimate = EXECTIME_STRUCT(exectime_estimate, );
    if (!status)
        status = exectime_store_expect(store, "cpu", &between, &estimate);
    if (status)
        return status;
    printf("%9" PRIu64 " bytes: %9" PRId64 " ns, %s\n", between.size, estimate.ns,
           exectime_basis_name(estimate.basis));
    return exectime_store_save(store);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: sweep STORE\n");
        return 2;
    }
    exectime_store *store;
    exectime_backend *cpu = NULL;
    exectime_status *status = exectime_store_open(argv[1], NULL, &store);
    if (!status)
        status = exectime_cpu_backend_new("cpu", &cpu);
    if (!status)
        status = sweep(store, cpu);
    if (status)
        fprintf(stderr, "sweep: %s\n", exectime_status_message(status));
    int exit_status = status ? EXIT_FAILURE : EXIT_SUCCESS;
    exectime_status_free(status);
    exectime_backend_free(cpu);
    exectime_store_free(store);
    return exit_status;
}
