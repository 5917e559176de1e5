#include "analysis/report/data.h"

#include "libprofiler/base/json_put.h"

xt_json_lines xt_report_begin_data(xt_output *output, const char *name)
{
    fprintf(output->stream, "<script type=\"application/json\" id=\"%s-data\">", name);
    return (xt_json_lines){.output = output};
}

void xt_report_end_data(const xt_json_lines *lines)
{
    xt_json_lines_end(lines);
    fputs("</script>\n", lines->output->stream);
}

json_object *xt_report_numbers(const int64_t *numbers, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        xt_json_put_integer(&array, NULL, numbers[i]);
    return array;
}
