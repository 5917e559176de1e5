#include "libprofiler/model/processor_name.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/system.h"
#include "libprofiler/model/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define MAX_KINDS_OF_CORE 8

/* The implementer's code and the part number of the MIDR register, as one number. Stores hold these
 * names, so none may change, and a core that is added here needs its number as a former name. */
static const struct {
    unsigned long id;
    const char *name;
} arm_cores[] = {
    {0x41b76, "ARM1176"},         {0x41c05, "Cortex-A5"},       {0x41c07, "Cortex-A7"},
    {0x41c08, "Cortex-A8"},       {0x41c09, "Cortex-A9"},       {0x41c0e, "Cortex-A17"},
    {0x41c0f, "Cortex-A15"},      {0x41d03, "Cortex-A53"},      {0x41d04, "Cortex-A35"},
    {0x41d05, "Cortex-A55"},      {0x41d07, "Cortex-A57"},      {0x41d08, "Cortex-A72"},
    {0x41d09, "Cortex-A73"},      {0x41d0a, "Cortex-A75"},      {0x41d0b, "Cortex-A76"},
    {0x41d0c, "Neoverse-N1"},     {0x41d0d, "Cortex-A77"},      {0x41d40, "Neoverse-V1"},
    {0x41d41, "Cortex-A78"},      {0x41d42, "Cortex-A78AE"},    {0x41d44, "Cortex-X1"},
    {0x41d46, "Cortex-A510"},     {0x41d47, "Cortex-A710"},     {0x41d48, "Cortex-X2"},
    {0x41d49, "Neoverse-N2"},     {0x41d4b, "Cortex-A78C"},     {0x41d4d, "Cortex-A715"},
    {0x41d4e, "Cortex-X3"},       {0x41d4f, "Neoverse-V2"},     {0x41d80, "Cortex-A520"},
    {0x41d81, "Cortex-A720"},     {0x41d82, "Cortex-X4"},       {0x41d84, "Neoverse-V3"},
    {0x41d85, "Cortex-X925"},     {0x41d87, "Cortex-A725"},     {0x4e004, "Carmel"},
    {0x51001, "Oryon"},           {0x51800, "Kryo-2XX-Gold"},   {0x51801, "Kryo-2XX-Silver"},
    {0x51802, "Kryo-3XX-Gold"},   {0x51803, "Kryo-3XX-Silver"}, {0x51804, "Kryo-4XX-Gold"},
    {0x51805, "Kryo-4XX-Silver"},
};

typedef struct cpuinfo {
    char model_name[XT_PROCESSOR_NAME_SIZE];
    char family[16];
    char model[16];
    char implementer[16];
    unsigned long cores[MAX_KINDS_OF_CORE];
    size_t core_count;
} cpuinfo;

static void append(char *name, const char *separator, const char *text)
{
    size_t used = strlen(name);
    snprintf(name + used, XT_PROCESSOR_NAME_SIZE - used, "%s%s", used ? separator : "", text);
}

static void add_core(cpuinfo *info, const char *part)
{
    unsigned long id = strtoul(info->implementer, NULL, 0) << 12 | strtoul(part, NULL, 0);
    size_t at = 0;
    while (at < info->core_count && info->cores[at] != id)
        at++;
    if (at == info->core_count && at < MAX_KINDS_OF_CORE)
        info->cores[info->core_count++] = id;
}

static void name_core(unsigned long id, char *name)
{
    char number[48];
    snprintf(number, sizeof number, "Arm core 0x%lx:0x%03lx", id >> 12, id & 0xfff);
    const char *known = number;
    for (size_t i = 0; i < XT_LENGTH(arm_cores); i++)
        if (arm_cores[i].id == id)
            known = arm_cores[i].name;
    append(name, " + ", known);
}

void xt_processor_read(const char *cpuinfo_path, xt_processor *processor)
{
    struct utsname system = {0};
    uname(&system);
    *processor = (xt_processor){0};
    char *former = processor->former_name;
    append(former, "", system.machine);
    cpuinfo info = {0};
    FILE *file = fopen(cpuinfo_path, "re");
    char line[XT_PROCESSOR_NAME_SIZE];
    /* On x86 the first processor says all, and reading the rest wakes each of them. */
    while (file && fgets(line, sizeof line, file) && !(info.family[0] && line[0] == '\n')) {
        char part[16];
        if (!info.model_name[0])
            sscanf(line, "model name : %255[^\n]", info.model_name);
        sscanf(line, "cpu family : %15s", info.family);
        sscanf(line, "model : %15s", info.model);
        sscanf(line, "CPU implementer : %15s", info.implementer);
        if (sscanf(line, "CPU part : %15s", part) == 1) {
            add_core(&info, part);
            if (!strstr(former, part))
                append(former, " ", part);
        }
    }
    if (file)
        fclose(file);
    if (info.model_name[0])
        memcpy(former, info.model_name, sizeof info.model_name);
    xt_name_repair(former);

    for (size_t i = 0; i < info.core_count; i++)
        name_core(info.cores[i], processor->name);
    if (!info.core_count)
        append(processor->name, "", former);
    if (info.family[0] && info.model[0]) {
        snprintf(line, sizeof line, "(family %s, model %s)", info.family, info.model);
        append(processor->name, " ", line);
    }
    xt_name_repair(processor->name);
}

static xt_processor this_processor;

static void read_this_processor(void)
{
    XT_DEFER_CANCEL();
    xt_processor_read("/proc/cpuinfo", &this_processor);
}

const xt_processor *xt_this_processor(void)
{
    XT_ONCE(read_this_processor);
    return &this_processor;
}
