/* An amount of memory, as users write it. */
#ifndef CLI_BYTES_H
#define CLI_BYTES_H

#include "tools/cli/cli.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* "1048576", "3.5GiB" or "8 GB". K, M, G and T alone are powers of 1,024, as KiB is; kB is 1,000.
 */
static inline exectime_status *cli_parse_bytes(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    char digits[32] = "";
    size_t length = strspn(text, "0123456789.");
    memcpy(digits, text, length < sizeof digits ? length : 0);
    const char *unit = text + length + strspn(text + length, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    bool decimal = strcasecmp(unit, "B") == 0;
    if (!*digits || (*unit && !decimal && !(prefix && strcasecmp(unit, "iB") == 0)))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "\"%s\" is not an amount of memory, such as 4096, 512MiB or 3.5GB", text);
    if (!prefix)
        return cli_parse_count(digits, 0, INT64_MAX, bytes);
    double number;
    XT_TRY(cli_parse_decimal(digits, &number));
    number = round(number * pow(decimal ? 1000 : 1024, (double)(prefix - prefixes + 1)));
    if (number >= 0x1p63)
        return xt_error(EXECTIME_ERROR_LIMIT, "%s is too much", text);
    *bytes = (uint64_t)number;
    return NULL;
}

#endif
