/* Libraries build one kernel many times, for each type or tile, so its name is not enough. Its
 * variant is the options that it was built with. If those are the same as for an earlier kernel of
 * the process whose code was not, a hash of the code is added: always adding it would give a kernel
 * a new key with each edit, and nothing to compare with. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOWN_BYTES (RECORD_VARIANT_BYTES - 40) /* leaves room for two hashes */
#define SPACES " \t\r\n"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? record_hash(hash, text, strlen(text)) : hash;
}

/* This and the next give a text for free(), or NULL. */
static char *options_of(const cl_icd_dispatch *driver, cl_program program, cl_device_id device)
{
    size_t size = 0;
    if (!driver->clGetProgramBuildInfo ||
        driver->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &size))
        return NULL;
    char *text = calloc(size + 1, 1);
    if (text && size)
        driver->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, size, text, NULL);
    return text;
}

static char *source_of(const cl_icd_dispatch *driver, cl_program program)
{
    size_t size = 0;
    if (!driver->clGetProgramInfo ||
        driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size) || size <= 1)
        return NULL;
    char *text = calloc(size + 1, 1);
    if (text)
        driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, text, NULL);
    return text;
}

typedef struct build {
    char options[RECORD_VARIANT_BYTES + 1];
    bool cut;
    uint64_t options_hash;
    uint64_t code_hash;
} build;

/* Include folders differ from one machine to the next, so they count as code. */
static void add_options(build *made, char *options)
{
    char *rest;
    bool is_folder = false;
    for (char *word = options ? strtok_r(options, SPACES, &rest) : NULL; word;
         word = strtok_r(NULL, SPACES, &rest)) {
        if (is_folder || strncmp(word, "-I", 2) == 0) {
            is_folder = !is_folder && !word[2];
            made->code_hash = hash_text(made->code_hash, word);
            continue;
        }
        made->options_hash = record_hash(made->options_hash, word, strlen(word) + 1);
        char *end = made->options + strlen(made->options);
        made->cut |= (size_t)(end - made->options) + 1 + strlen(word) > SHOWN_BYTES;
        if (!made->cut)
            stpcpy(stpcpy(end, made->options[0] ? " " : ""), word);
    }
}

static void add_program(build *made, const cl_icd_dispatch *driver, cl_program program,
                        cl_device_id device)
{
    char *source = source_of(driver, program);
    char *options = NULL;
    record_objects_lock();
    const record_object *known = source ? NULL : record_object_find(RECORD_OBJECT_PROGRAM, program);
    if (known) {
        made->code_hash = record_hash(made->code_hash, &known->origin, sizeof known->origin);
        options = known->variant ? strdup(known->variant) : NULL;
    }
    record_objects_unlock();
    made->code_hash = hash_text(made->code_hash, source);
    free(source);
    add_options(made, options);
    free(options);
    options = options_of(driver, program, device);
    add_options(made, options);
    free(options);
}

static void append_hash(build *made, const char *word, uint64_t hash)
{
    size_t length = strlen(made->options);
    snprintf(made->options + length, sizeof made->options - length, "%s%s%08" PRIx32,
             length ? " " : "", word, (uint32_t)(hash ^ hash >> 32));
}

static bool is_first_code(const char *name, const build *made)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a key, which is never followed */
    const void *key = (const void *)(uintptr_t)(hash_text(made->options_hash, name) >> 1);
    record_objects_lock();
    record_object *first = record_object_find(RECORD_OBJECT_NAME, key);
    if (!first && (first = record_object_add(RECORD_OBJECT_NAME, key, 0)))
        first->origin = made->code_hash;
    bool same = !first || first->origin == made->code_hash;
    record_objects_unlock();
    return same;
}

char *record_variant_of(const cl_icd_dispatch *driver, cl_kernel kernel, const char *name,
                        cl_device_id device)
{
    build made = {0};
    cl_program program = NULL;
    if (!driver->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL) &&
        device)
        add_program(&made, driver, program, device);
    if (made.cut)
        append_hash(&made, "...", made.options_hash);
    if (!is_first_code(name, &made))
        append_hash(&made, "code=", made.code_hash);
    return strdup(made.options);
}

/* A program that was linked, or loaded, cannot be asked what it was made from. */
static cl_program remember(cl_program program, const build *made)
{
    record_objects_lock();
    record_object *known = program ? record_object_add(RECORD_OBJECT_PROGRAM, program, 0) : NULL;
    if (known) {
        known->origin = made->code_hash;
        known->variant = strdup(made->options);
    }
    record_objects_unlock();
    return program;
}

XT_WRAP_MAKER(cl_program, clCreateProgramWithBinary,
              (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
               const unsigned char **binaries, cl_int *results),
              (context, count, devices, sizes, binaries, results))
{
    cl_program program =
        driver->clCreateProgramWithBinary(context, count, devices, sizes, binaries, results, error);
    return remember(program,
                    &(build){.code_hash = program ? record_hash(0, binaries[0], sizes[0]) : 0});
}

static cl_device_id first_device(const cl_icd_dispatch *driver, cl_program program)
{
    cl_device_id devices[64] = {0};
    driver->clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL);
    return devices[0];
}

XT_WRAP_MAKER(cl_program, clLinkProgram,
              (cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
               cl_uint part_count, const cl_program *parts,
               void(CL_CALLBACK *notify)(cl_program, void *), void *user),
              (context, count, devices, options, part_count, parts, notify, user))
{
    cl_program program = driver->clLinkProgram(context, count, devices, options, part_count, parts,
                                               notify, user, error);
    cl_device_id device = program ? first_device(driver, program) : NULL;
    build made = {0};
    for (cl_uint i = 0; device && i < part_count; i++)
        add_program(&made, driver, parts[i], device);
    if (made.cut)
        append_hash(&made, "...", made.options_hash);
    return remember(program, &made);
}

const xt_wrapper *const record_program_wrappers[] = {&wrap_clCreateProgramWithBinary,
                                                     &wrap_clLinkProgram, NULL};
