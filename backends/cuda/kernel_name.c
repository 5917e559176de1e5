#include "backends/cuda/kernel_name.h"
#include "libprofiler/base/thread.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static char *(*demangle)(const char *symbol, char *room, size_t *size, int *status);

/* Not linked, since a C program would then load it whether or not it has C++ kernels. */
static void find_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    void *address = library ? dlsym(library, "__cxa_demangle") : NULL;
    memcpy(&demangle, &address, sizeof address);
}

char *xt_cuda_kernel_name(const char *symbol, const char **parameters)
{
    static const char result_type[] = "void ";
    *parameters = "";
    char *name = NULL;
    if (strncmp(symbol, "_Z", 2) == 0) {
        XT_ONCE(find_demangler);
        name = demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
    }
    if (!name)
        return strdup(symbol);
    size_t skipped = strncmp(name, result_type, strlen(result_type)) ? 0 : strlen(result_type);
    size_t length = strlen(name) - skipped;
    memmove(name, name + skipped, length + 1);
    if (!length || name[length - 1] != ')')
        return name;
    size_t depth = 0;
    for (size_t i = length - 1; i; i--) {
        depth += name[i] == ')';
        if (name[i] == '(' && --depth == 0) {
            name[i] = name[length - 1] = '\0';
            *parameters = &name[i + 1];
            break;
        }
    }
    return name;
}
