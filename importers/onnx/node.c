#include "importers/onnx/node.h"

#include <string.h>

bool xt_onnx_is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const xt_onnx_attribute *xt_onnx_find_attribute(const xt_onnx_node *node, const char *name)
{
    for (size_t i = 0; node && i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t xt_onnx_integer(const xt_onnx_node *node, const char *name)
{
    const xt_onnx_attribute *attribute = xt_onnx_find_attribute(node, name);
    return attribute && attribute->int_count ? attribute->ints[0] : 0;
}

const exectime_tensor *xt_onnx_filters(const exectime_op *op)
{
    size_t place = strncmp(op->name, "QLinear", strlen("QLinear")) == 0 ? 3 : 1;
    if (!strstr(op->name, "Conv") || place >= op->input_count)
        return NULL;
    const exectime_tensor *filters = &op->inputs[place];
    bool fits = op->inputs[0].type && filters->type && filters->rank == op->inputs[0].rank;
    return fits && filters->rank >= 3 ? filters : NULL;
}
