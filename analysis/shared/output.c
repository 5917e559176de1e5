#include "analysis/shared/output.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void xt_output_line(xt_output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xt_format_escaped(format, arguments);
    va_end(arguments);
    if (text)
        fprintf(output->stream, "%s\n", text);
    output->out_of_memory |= !text;
    free(text);
}

void xt_output_note(xt_output *output, const char *format, ...)
{
    if (!output->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = xt_format_escaped(format, arguments);
    va_end(arguments);
    if (text)
        output->note(output->user, text);
    output->out_of_memory |= !text;
    free(text);
}

void xt_output_table(xt_output *output, xt_text_table *table)
{
    exectime_status *status = output->markdown
                                  ? xt_text_table_print_markdown(table, output->stream)
                                  : xt_text_table_print(table, output->stream, output->colour);
    output->out_of_memory |= status != NULL;
    exectime_status_free(status);
}

void xt_output_json(xt_output *output, json_object *value)
{
    const char *text = xt_json_text(value, false);
    output->out_of_memory |= !text;
    while (text && *text) {
        text += fwrite(text, 1, strcspn(text, "<"), output->stream);
        if (*text != '<')
            break;
        fputs("\\u003c", output->stream);
        text++;
    }
    json_object_put(value);
}

bool xt_output_failed(const xt_output *output)
{
    return output->out_of_memory || (output->stream && ferror(output->stream));
}

exectime_status *xt_output_finish(xt_output *output, exectime_status *status)
{
    bool written = !output->stream || (fflush(output->stream) == 0 && !ferror(output->stream));
    /* The error that is returned stands for the flag, so that nobody reports it twice. */
    if (!written)
        clearerr(output->stream);
    if (status)
        return status;
    if (output->out_of_memory)
        return xt_no_memory();
    return written ? NULL : xt_system_error(errno ? errno : EIO, "cannot write the output");
}

void xt_json_lines_add(xt_json_lines *lines, json_object *item)
{
    fputs(lines->count++ ? ",\n  " : "[\n  ", lines->output->stream);
    xt_output_json(lines->output, item);
}

void xt_json_lines_end(const xt_json_lines *lines)
{
    /* What lacks an item must not pass for a whole array. */
    if (!lines->output->out_of_memory)
        fputs(lines->count ? "\n]" : "[]", lines->output->stream);
}

void xt_json_put_known(json_object **parent, const char *name, int64_t number)
{
    if (number < 0)
        xt_json_put_null(parent, name);
    else
        xt_json_put_integer(parent, name, number);
}

xt_short_text xt_known_duration_text(int64_t ns)
{
    return ns < 0 ? (xt_short_text){""} : xt_duration_text(ns);
}

static xt_short_text decimal_text(double number, int decimals, const char *unit)
{
    long long scale = llround(pow(10, decimals));
    long long scaled = llround(fmin(number, 1e12) * (double)scale);
    xt_short_text result;
    snprintf(result.text, sizeof result.text, "%lld%s%.*lld%s", scaled / scale, decimals ? "." : "",
             decimals, scaled % scale, unit);
    return result;
}

static int decimals_for(double number)
{
    return number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
}

xt_short_text xt_number_text(double number)
{
    return decimal_text(number, decimals_for(number), "");
}

xt_short_text xt_factor_text(double factor)
{
    return decimal_text(factor, decimals_for(factor), "×");
}

json_object *xt_json_fraction(double number)
{
    return json_object_new_double_s(number, decimal_text(number, 4, "").text);
}
