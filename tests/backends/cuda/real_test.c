/* The backend on this machine's own GPU, if it has one. */
#include "tests/backends/cuda/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SKIPPED 77

/* Asked in a child, since the tests are forked and CUDA does not survive that. */
static bool has_gpu(void)
{
    pid_t child = fork();
    if (!child)
        _exit(!gpu_open());
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

Suite *test_suite(void)
{
    if (!has_gpu()) {
        puts("skipped: there is no NVIDIA driver, or no GPU");
        exit(SKIPPED);
    }
    TCase *tests;
    Suite *suite = test_suite_new("cuda-real", &tests);
    add_device_tests(tests);
    return suite;
}
