/* An OpenCL library's functions, found by name: an ICD loader's, or a vendor's driver's. */
#ifndef XT_OPENCL_LIBRARY_H
#define XT_OPENCL_LIBRARY_H

#include <CL/cl_icd.h>
#include <stdbool.h>

/* The type of a pointer to an OpenCL function, with the headers of any year. */
#define XT_CL(function) __typeof__(((cl_icd_dispatch *)0)->function)

/* As dlsym. */
typedef void *(*xt_lookup_fn)(void *handle, const char *name);

/* Fills in the functions that exectime uses. Those that the library lacks are NULL. */
void xt_opencl_look_up(xt_lookup_fn lookup, void *handle, cl_icd_dispatch *functions);

/* The library that the program is linked with, or else the system's. False if there is none. With
 * `globally`, one that is opened now is seen by all of the process, as if it had been linked. */
bool xt_opencl_load(bool globally, cl_icd_dispatch *functions);

#endif
