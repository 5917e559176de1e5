/* Races two ways to add up a matrix. */
#include <exectime/race.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024 };

static volatile unsigned matrix[SIDE][SIDE];

static exectime_status *by_columns(void *sum)
{
    for (size_t column = 0; column < SIDE; column++)
        for (size_t row = 0; row < SIDE; row++)
            *(unsigned *)sum += matrix[row][column]++;
    return NULL;
}

static exectime_status *by_rows(void *sum)
{
    for (size_t row = 0; row < SIDE; row++)
        for (size_t column = 0; column < SIDE; column++)
            *(unsigned *)sum += matrix[row][column]++;
    return NULL;
}

static exectime_status *race(exectime_backend *cpu)
{
    unsigned sum = 0;
    exectime_race_options options = EXECTIME_STRUCT(exectime_race_options, .max_ns = 2000000000);
    exectime_entrant entrants[] = {
        EXECTIME_STRUCT(exectime_entrant, .backend = cpu, .work = by_columns, .user = &sum),
        EXECTIME_STRUCT(exectime_entrant, .backend = cpu, .work = by_rows, .user = &sum),
    };
    exectime_standing standings[2];
    exectime_status *status = exectime_compare(entrants, 2, &options, standings);
    if (!status)
        printf("By rows it takes %.2f to %.2f times as long.\n", standings[1].ratio_low,
               standings[1].ratio_high);
    return status;
}

int main(void)
{
    exectime_backend *cpu;
    exectime_status *status = exectime_cpu_backend_new(NULL, &cpu);
    if (!status)
        status = race(cpu);
    if (status)
        fprintf(stderr, "race: %s\n", exectime_status_message(status));
    int exit_status = status ? EXIT_FAILURE : EXIT_SUCCESS;
    exectime_status_free(status);
    exectime_backend_free(cpu);
    return exit_status;
}
