#include "importers/onnxruntime/matcher.h"

#include "importers/onnx/model.h"
#include "importers/onnxruntime/fit.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"
#include "libprofiler/model/shape.h"

#include <stdlib.h>

#define MISMATCH "the model %s does not match: "
#define ADVICE "; give the model that the session's optimized_model_filepath saves"

typedef struct model_node {
    UT_hash_handle hh; /* by label; of several with one label, only the first */
    const xt_onnx_node *node;
    struct model_node *next; /* of this op, in the model's order */
    struct model_node *next_unseen;
    bool taken;
} model_node;

typedef struct known_name {
    UT_hash_handle hh;
    model_node *match;
    char name[];
} known_name;

/* The model's nodes of one op. */
typedef struct op_group {
    UT_hash_handle hh;
    model_node *first;
    model_node *first_free; /* all before it are taken */
    model_node *unseen;     /* those that must run, and that no event has fitted yet */
    model_node *by_label;
    known_name *names; /* those that the profile has used */
    size_t must_run;
} op_group;

struct xt_ort_matcher {
    const char *path;
    xt_onnx_model *model;
    bool has_all_shapes;
    model_node *nodes;
    op_group *groups;
    exectime_tensor *tensors; /* room for any node's */
    size_t tensor_capacity;
};

static op_group *find_group(const xt_ort_matcher *matcher, const char *op)
{
    op_group *group;
    HASH_FIND_STR(matcher->groups, op, group);
    return group;
}

/* ONNX Runtime turns constants into weights and drops some ops at any level of optimization, and
 * copies are matched to no node. */
static bool must_run(const xt_onnx_node *node)
{
    static const char *const never_seen[] = {"Constant",       "Identity",     "Dropout",
                                             "MemcpyFromHost", "MemcpyToHost", NULL};
    return !xt_is_one_of(node->op_type, never_seen) && !node->parent;
}

/* Puts it before the others of its op. */
static exectime_status *add_node(xt_ort_matcher *matcher, model_node *added)
{
    const xt_onnx_node *node = added->node;
    XT_TRY(XT_RESERVE(matcher->tensors, matcher->tensor_capacity,
                      node->input_count + node->output_count + 1));
    op_group *group = find_group(matcher, node->op_type);
    if (!group && (group = calloc(1, sizeof *group))) {
        HASH_ADD_KEYPTR(hh, matcher->groups, node->op_type, strlen(node->op_type), group);
        group = XT_HASH_KEEP(group);
    }
    if (!group)
        return xt_no_memory();
    added->next = group->first;
    group->first = group->first_free = added;
    if (must_run(node)) {
        group->must_run++;
        added->next_unseen = group->unseen;
        group->unseen = added;
    }
    matcher->has_all_shapes &= node->parent || xt_ort_has_all_shapes(node);

    model_node *namesake;
    HASH_FIND_STR(group->by_label, node->label, namesake);
    if (namesake)
        HASH_DEL(group->by_label, namesake);
    HASH_ADD_KEYPTR(hh, group->by_label, node->label, strlen(node->label), added);
    return XT_HASH_ADDED(added) ? NULL : xt_no_memory();
}

static exectime_status *index_model(xt_ort_matcher *matcher)
{
    XT_TRY(xt_onnx_open(matcher->path, &matcher->model));
    matcher->nodes = calloc(matcher->model->node_count + 1, sizeof *matcher->nodes);
    if (!matcher->nodes)
        return xt_no_memory();
    matcher->has_all_shapes = true;
    for (size_t i = matcher->model->node_count; i-- > 0;) {
        matcher->nodes[i].node = matcher->model->nodes[i];
        XT_TRY(add_node(matcher, &matcher->nodes[i]));
    }
    return NULL;
}

exectime_status *xt_ort_matcher_new(const char *model_path, xt_ort_matcher **matcher)
{
    *matcher = calloc(1, sizeof **matcher);
    if (!*matcher)
        return xt_no_memory();
    (*matcher)->path = model_path;
    exectime_status *status = index_model(*matcher);
    if (status) {
        xt_ort_matcher_free(*matcher);
        *matcher = NULL;
    }
    return status;
}

static void free_group(op_group *group)
{
    HASH_CLEAR(hh, group->by_label);
    XT_HASH_FREE(group->names, free);
    free(group);
}

void xt_ort_matcher_free(xt_ort_matcher *matcher)
{
    if (!matcher)
        return;
    XT_HASH_FREE(matcher->groups, free_group);
    free(matcher->nodes);
    free(matcher->tensors);
    xt_onnx_free(matcher->model);
    free(matcher);
}

/* The optimizer makes names unique with "_token_<number>", which differs between processes. */
static size_t stem_length(const char *name)
{
    const char *token = strstr(name, "_token_");
    return token ? (size_t)(token - name) : strlen(name);
}

/* The first that fits, preferring one that is not taken, and then one with a like name. A lenient
 * search is for nodes that have no name to vouch for them. */
static model_node *search(xt_ort_matcher *matcher, op_group *group, const xt_ort_node *ran,
                          bool lenient)
{
    enum { LIKE_NAME = 1, FREE = 2 };
    while (group->first_free && group->first_free->taken)
        group->first_free = group->first_free->next;
    size_t stem = stem_length(ran->name);
    for (int wanted = FREE | LIKE_NAME; wanted >= 0; wanted--) {
        if (wanted & LIKE_NAME && !ran->name[stem])
            continue;
        for (model_node *at = wanted & FREE ? group->first_free : group->first; at; at = at->next) {
            const char *name = at->node->name;
            if ((wanted & FREE && at->taken) || (lenient && name[0] && !ran->name[stem]))
                continue;
            if (wanted & LIKE_NAME &&
                (strncmp(name, ran->name, stem) != 0 || stem_length(name) != stem))
                continue;
            if (xt_ort_fit(at->node, ran, lenient, matcher->tensors))
                return at;
        }
    }
    return NULL;
}

static exectime_status *remember(op_group *group, const char *name, model_node *match)
{
    size_t length = strlen(name);
    known_name *known = malloc(sizeof *known + length + 1);
    if (!known)
        return xt_no_memory();
    known->match = match;
    memcpy(known->name, name, length + 1);
    HASH_ADD_KEYPTR(hh, group->names, known->name, length, known);
    return XT_HASH_KEEP(known) ? NULL : xt_no_memory();
}

static exectime_status *no_match(const xt_ort_matcher *matcher, const xt_ort_node *ran)
{
    exectime_op op = {.inputs = ran->tensors, .input_count = ran->input_count};
    op.outputs = ran->has_shapes ? ran->tensors + ran->input_count : NULL;
    op.output_count = ran->output_count;
    char *shape;
    XT_TRY(xt_shape_format(&op, &shape));
    exectime_status *status =
        xt_error(EXECTIME_ERROR_FORMAT, MISMATCH "it has no such %.200s%s%.300s" ADVICE,
                 matcher->path, ran->op, shape[0] ? " " : "", shape);
    free(shape);
    return status;
}

/* Without shapes an event fits many nodes, so the one that it is matched to proves too little. */
static void strike_off_unseen(xt_ort_matcher *matcher, op_group *group, const xt_ort_node *ran,
                              const model_node *match)
{
    for (model_node **link = &group->unseen; *link;) {
        if (*link == match || xt_ort_fit((*link)->node, ran, false, matcher->tensors))
            *link = (*link)->next_unseen;
        else
            link = &(*link)->next_unseen;
    }
}

/* Strictly if it can, since a lenient fit may take a bias for the prepacked weight before it. */
static bool fits(xt_ort_matcher *matcher, const model_node *match, const xt_ort_node *ran,
                 bool lenient)
{
    return xt_ort_fit(match->node, ran, false, matcher->tensors) ||
           (lenient && xt_ort_fit(match->node, ran, true, matcher->tensors));
}

/* Leaves the node's tensors in the matcher. */
static exectime_status *find_node(xt_ort_matcher *matcher, const xt_ort_node *ran,
                                  const xt_onnx_node **node)
{
    op_group *group = find_group(matcher, ran->op);
    if (!group)
        return xt_failed(no_match(matcher, ran));
    known_name *known;
    HASH_FIND_STR(group->names, ran->name, known);
    model_node *match = known ? known->match : NULL;
    if (!match)
        HASH_FIND_STR(group->by_label, ran->name, match);
    /* The number in the label of a node with no name is a guess: optimizing renumbers nodes. */
    if (match && !known && !match->node->name[0] && match->taken)
        match = NULL;
    bool trusted = match && (known || (match->node->name[0] && !ran->name[stem_length(ran->name)]));
    if (!match || !fits(matcher, match, ran, trusted))
        match = search(matcher, group, ran, false);
    if (!match)
        match = search(matcher, group, ran, true);
    if (!match)
        return xt_failed(no_match(matcher, ran));
    if (group->unseen) {
        strike_off_unseen(matcher, group, ran, match);
        fits(matcher, match, ran, true);
    }
    match->taken = true;
    *node = match->node;
    return known ? NULL : remember(group, ran->name, match);
}

static uint64_t size_with_weights(const xt_onnx_node *node, const xt_ort_node *ran)
{
    uint64_t size = xt_add_count(ran->activation_size, ran->output_size);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->weight)
            size = xt_add_count(size, xt_tensor_bytes(&node->inputs[i]->tensor));
    return size;
}

exectime_status *xt_ort_matcher_describe(xt_ort_matcher *matcher, const xt_ort_node *ran,
                                         exectime_op *op, xt_onnx_variant *variant)
{
    const xt_onnx_node *node;
    XT_TRY(find_node(matcher, ran, &node));
    *op = EXECTIME_STRUCT(exectime_op, .name = node->op_type);
    if (!ran->has_shapes && !xt_ort_has_all_shapes(node)) {
        op->size = size_with_weights(node, ran);
        op->label = node->layer;
        return NULL;
    }
    exectime_tensor *outputs = matcher->tensors + node->input_count;
    for (size_t i = 0; matcher->has_all_shapes && !node->parent && i < node->output_count; i++)
        if (xt_onnx_is_left_out(node->outputs[i]))
            outputs[i] = (exectime_tensor){0};
    op->inputs = matcher->tensors;
    op->input_count = node->input_count;
    op->outputs = outputs;
    op->output_count = node->output_count;
    xt_onnx_describe(node, op, variant);
    return NULL;
}

exectime_status *xt_ort_matcher_check_all_ran(const xt_ort_matcher *matcher)
{
    for (const op_group *group = matcher->groups; group; group = group->hh.next) {
        const char *op = group->first->node->op_type;
        if (group->unseen)
            return xt_error(EXECTIME_ERROR_FORMAT,
                            MISMATCH "nothing like its %.200s \"%.200s\" ran" ADVICE, matcher->path,
                            op, group->unseen->node->label);
        if (HASH_COUNT(group->names) < group->must_run)
            return xt_error(EXECTIME_ERROR_FORMAT,
                            MISMATCH "it has %zu nodes of the op %.200s, and %u ran" ADVICE,
                            matcher->path, group->must_run, op, HASH_COUNT(group->names));
    }
    return NULL;
}
