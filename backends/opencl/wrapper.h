/* Wrappers of OpenCL's functions. Each is written once, and can be reached in three ways:
 *
 * - from a slot of a driver's dispatch table, behind an ICD loader;
 * - in place of a library's own function, where a program calls that directly;
 * - in the module of `exectime record`, as an exported function of that name. */
#ifndef XT_OPENCL_WRAPPER_H
#define XT_OPENCL_WRAPPER_H

#include "backends/opencl/dispatch.h"

#include <stdatomic.h>

/* A function pointer can carry nothing else, so each library gets functions of its own. */
#define XT_MAX_LIBRARIES 8

typedef struct xt_wrapper {
    const char *name;
    xt_patch patch;
    xt_function stand_ins[XT_MAX_LIBRARIES];
    _Atomic(xt_function) *resolved; /* for xt_wrapper_resolve */
} xt_wrapper;

/* A list of wrappers ends in NULL. NULL if it has none of that name. */
const xt_wrapper *xt_wrappers_find(const xt_wrapper *const *wrappers, const char *name);

/* As xt_dispatch_patch. */
const char *xt_wrappers_patch(const xt_wrapper *const *wrappers, XT_CL(clGetPlatformInfo) get_info,
                              cl_platform_id platform, const void *object);

/* A library whose functions have stand-ins. It is kept for the life of the process. */
typedef struct xt_wrapped_library {
    cl_icd_dispatch functions;
    atomic_bool direct;  /* until this is set, stand-ins only pass calls on */
    atomic_bool patched; /* its calls are known to reach patched tables */
} xt_wrapped_library;

extern xt_wrapped_library xt_wrapped_libraries[XT_MAX_LIBRARIES];

/* The library with these functions, which is added if it is new. NULL if there is no room. */
xt_wrapped_library *xt_wrap_library(const cl_icd_dispatch *functions);

/* A library that has `function` under the wrapper's name, or NULL. */
xt_wrapped_library *xt_wrapped_library_of(const xt_wrapper *wrapper, xt_function function);

static inline xt_function xt_stand_in(const xt_wrapper *wrapper, const xt_wrapped_library *library)
{
    return wrapper->stand_ins[library - xt_wrapped_libraries];
}

/* Defines `wrap_NAME` for a function that returns an error code. The body follows, and gets the
 * functions that are wrapped as `driver`: XT_WRAP(clFlush, (cl_command_queue queue), (queue)) {} */
#define XT_WRAP(name, parameters, arguments)                                                       \
    XT_WRAPPER(cl_int, return, return CL_INVALID_PLATFORM, false, XT_FIRST arguments, name,        \
               parameters, arguments)

/* For one that returns a `type`. It adds the last parameter, `error`. */
#define XT_WRAP_MAKER(type, name, parameters, arguments)                                           \
    XT_WRAPPER(type, return, XT_FAIL_TO_MAKE, false, XT_FIRST arguments, name,                     \
               (XT_SPREAD parameters, cl_int * error), (XT_SPREAD arguments, error))
#define XT_FAIL_TO_MAKE                                                                            \
    if (error)                                                                                     \
        *error = CL_INVALID_PLATFORM;                                                              \
    return NULL

/* For any. `give` is `return`, or nothing for void. `missing` is what to do if the program has no
 * OpenCL. With `always`, the body runs for a library that is not direct too. `object` tells whose
 * table a call came from. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, lists and statements */
#define XT_WRAPPER(type, give, missing, always, object, name, parameters, arguments)               \
    __attribute__((noinline)) static type body_##name(const cl_icd_dispatch *driver,               \
                                                      XT_SPREAD parameters);                       \
    static type patched_##name parameters                                                          \
    {                                                                                              \
        give body_##name(xt_dispatch_originals(object), XT_SPREAD arguments);                      \
    }                                                                                              \
    XT_EACH_LIBRARY(XT_STAND_IN, type, give, always, name, parameters, arguments)                  \
    static _Atomic(xt_function) resolved_##name;                                                   \
    static const xt_wrapper wrap_##name = {                                                        \
        #name,                                                                                     \
        {offsetof(cl_icd_dispatch, name), (xt_function)(1 ? patched_##name : (XT_CL(name))0)},     \
        {XT_EACH_LIBRARY(XT_NAME_STAND_IN, name)},                                                 \
        &resolved_##name};                                                                         \
    XT_EXPORT_WRAPPER(type, give, missing, name, parameters, arguments)                            \
    static type body_##name(const cl_icd_dispatch *driver, XT_SPREAD parameters)

#define XT_STAND_IN(n, type, give, always, name, parameters, arguments)                            \
    static type stand_in_##n##_##name parameters                                                   \
    {                                                                                              \
        const xt_wrapped_library *library = &xt_wrapped_libraries[n];                              \
        give(always) || library->direct ? body_##name(&library->functions, XT_SPREAD arguments)    \
                                        : library->functions.name arguments;                       \
    }
#define XT_NAME_STAND_IN(n, name) (xt_function) stand_in_##n##_##name,

#ifdef XT_EXPORT_WRAPPERS
/* What to call for the code at `caller`, or NULL. The module defines it. */
xt_function xt_wrapper_resolve(const xt_wrapper *wrapper, const void *caller);

#define XT_EXPORT_WRAPPER(type, give, missing, name, parameters, arguments)                        \
    __attribute__((visibility("default"))) type export_##name parameters __asm__(#name);           \
    type export_##name parameters                                                                  \
    {                                                                                              \
        xt_function next = xt_wrapper_resolve(&wrap_##name, __builtin_return_address(0));          \
        if (!next) {                                                                               \
            missing;                                                                               \
        }                                                                                          \
        give((XT_CL(name))next) arguments;                                                         \
    }
#else
#define XT_EXPORT_WRAPPER(...)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define XT_EACH_LIBRARY(each, ...) \
    each(0, __VA_ARGS__) each(1, __VA_ARGS__) each(2, __VA_ARGS__) each(3, __VA_ARGS__) \
    each(4, __VA_ARGS__) each(5, __VA_ARGS__) each(6, __VA_ARGS__) each(7, __VA_ARGS__)
/* clang-format on */
#define XT_SPREAD(...) __VA_ARGS__
#define XT_FIRST(...) XT_FIRST_OF(__VA_ARGS__, unused)
#define XT_FIRST_OF(first, ...) first

#endif
