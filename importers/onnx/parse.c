/* An op from the text of its shape. */
#include <exectime/op.h>

#include "importers/onnx/counterparts.h"
#include "importers/onnx/work.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"
#include "libprofiler/model/op.h"
#include "libprofiler/model/shape.h"

#include <stdlib.h>
#include <string.h>

/* A variant spells out the attributes on which work depends. */
typedef struct stated {
    xt_onnx_attribute attributes[3];
    size_t count;
    int64_t kernel[XT_MAX_RANK];
    char equation[XT_MAX_NAME_BYTES + 1];
} stated;

static const char *value_of(const char *variant, const char *key)
{
    const char *found = variant ? strstr(variant, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

static void read_attributes(const char *variant, stated *found)
{
    static const int64_t one = 1;
    const char *text = value_of(variant, "kernel_shape=");
    size_t rank = 0;
    for (char *end; text && rank < XT_MAX_RANK; text = *end == ',' ? end + 1 : NULL)
        found->kernel[rank++] = strtoll(text, &end, 10);
    if (rank)
        found->attributes[found->count++] =
            (xt_onnx_attribute){"kernel_shape", found->kernel, rank, NULL};
    if (value_of(variant, "transA=1"))
        found->attributes[found->count++] = (xt_onnx_attribute){"transA", &one, 1, NULL};
    text = value_of(variant, "equation=");
    if (text) {
        memcpy(found->equation, text, strnlen(text, XT_MAX_NAME_BYTES));
        found->attributes[found->count++] =
            (xt_onnx_attribute){"equation", NULL, 0, found->equation};
    }
}

/* A rule for a part of a name must not take another runtime's op, whose tensors differ. */
static bool is_named_as_in_onnx(const char *name)
{
    return name[0] >= 'A' && name[0] <= 'Z' && !strpbrk(name, ":_");
}

void xt_op_find_work(exectime_op *op)
{
    stated found = {0};
    read_attributes(op->variant, &found);
    const xt_onnx_node node = {.attributes = found.attributes, .attribute_count = found.count};
    const char *counterpart = xt_onnx_counterpart(op->name);
    exectime_op in_onnx = *op;
    in_onnx.name = counterpart ? counterpart : op->name;
    in_onnx.work = xt_weighted_work(op);
    if (is_named_as_in_onnx(in_onnx.name))
        xt_onnx_count(&node, &in_onnx);
    in_onnx.name = op->name;
    *op = in_onnx;
}

static exectime_status *complete(exectime_op *parsed, exectime_op **op)
{
    exectime_op checked;
    XT_TRY(xt_op_read(parsed, &checked));
    xt_op_find_work(&checked);
    *op = xt_op_copy(&checked);
    return *op ? NULL : xt_no_memory();
}

exectime_status *exectime_op_parse(const char *name, const char *shape, exectime_op **op)
{
    if (op)
        *op = NULL;
    if (!name || !shape || !op)
        return xt_null_argument(__func__);
    exectime_op *parsed;
    XT_TRY(xt_shape_parse(shape, &parsed));
    parsed->name = name;
    exectime_status *status = complete(parsed, op);
    free(parsed);
    return status;
}

void exectime_op_free(exectime_op *op)
{
    free(op);
}
