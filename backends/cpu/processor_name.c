#include "backends/cpu/processor_name.h"

#include "libprofiler/model/names.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

void xt_processor_name(const char *cpuinfo_path, char name[XT_PROCESSOR_NAME_SIZE])
{
    struct utsname system = {0};
    uname(&system);
    snprintf(name, XT_PROCESSOR_NAME_SIZE, "%s", system.machine);
    FILE *cpuinfo = fopen(cpuinfo_path, "re");
    if (!cpuinfo)
        return;
    char line[XT_PROCESSOR_NAME_SIZE];
    char part[16];
    while (fgets(line, sizeof line, cpuinfo)) {
        if (sscanf(line, "model name : %255[^\n]", name) == 1)
            break;
        size_t used = strlen(name);
        if (sscanf(line, "CPU part : %15s", part) == 1 && !strstr(name, part))
            snprintf(name + used, XT_PROCESSOR_NAME_SIZE - used, " %s", part);
    }
    fclose(cpuinfo);
    xt_name_repair(name);
}
