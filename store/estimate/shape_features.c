#include "store/estimate/shape_features.h"

#include "libprofiler/base/hash.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"

#include <math.h>

/* Where each group of coordinates begins. */
enum {
    TOTALS = 0,      /* bytes; elements of the first input, other inputs and outputs; tensors */
    INPUT_DIMS = 5,  /* of the first input */
    OUTPUT_DIMS = 9, /* of the first output */
    KINDS = 13,      /* element types, and the variant's plain words, such as "depthwise" */
    SETTINGS = 24,   /* its words with '=', such as "strides=2,2" */
    DIMS_KEPT = 4,
};

/* How far a factor of e moves a point, or one more word. */
#define COUNT_WEIGHT 0.5F
#define KIND_WEIGHT 4.0F
#define SETTING_WEIGHT 0.7F

#define MAX_WORD_COORDINATE 3000

static int16_t logarithm(uint64_t count, float weight)
{
    return (int16_t)(count > 1 ? logf((float)count) * weight * XT_FEATURE_UNIT : 0);
}

/* The last dimensions one by one, and the product of those before them. */
static void place_dims(int16_t *at, const exectime_tensor *tensor)
{
    uint64_t extents[DIMS_KEPT] = {1, 1, 1, 1};
    for (size_t back = 0; back < tensor->rank; back++) {
        uint64_t *extent = &extents[back < DIMS_KEPT ? back : DIMS_KEPT - 1];
        *extent = xt_multiply_count(*extent, (uint64_t)tensor->dims[tensor->rank - 1 - back]);
    }
    for (size_t i = 0; i < DIMS_KEPT; i++)
        at[i] = logarithm(extents[i], COUNT_WEIGHT);
}

/* Each word is a step in a direction that its hash picks, so no vocabulary is needed. */
static void place_word(xt_features *features, const char *word, size_t length)
{
    bool is_setting = memchr(word, '=', length) != NULL;
    int first = is_setting ? SETTINGS : KINDS;
    int end = is_setting ? XT_FEATURE_COUNT : SETTINGS;
    int step = (int)((is_setting ? SETTING_WEIGHT : KIND_WEIGHT) * XT_FEATURE_UNIT /
                     sqrtf((float)(end - first)));
    unsigned hash;
    HASH_VALUE(word, length, hash);
    features->variant += hash;
    for (int i = first; i < end; i++, hash >>= 1) {
        int moved = features->at[i] + (hash & 1 ? step : -step);
        if (abs(moved) <= MAX_WORD_COORDINATE)
            features->at[i] = (int16_t)moved;
    }
}

static void place_variant(xt_features *features, const char *variant)
{
    while (variant && *variant) {
        size_t length = strcspn(variant, " ");
        if (length)
            place_word(features, variant, length);
        variant += length ? length : 1;
    }
}

xt_features xt_features_of(const exectime_op *op)
{
    static const exectime_tensor none = {.type = ""};
    enum { FIRST_INPUT, OTHER_INPUTS, OUTPUTS, ROLES };
    const exectime_tensor *firsts[ROLES] = {&none, &none, &none};
    uint64_t elements[ROLES] = {0};
    uint64_t tensor_count = 0;
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        if (!tensor->type)
            continue;
        int role = i >= op->input_count ? OUTPUTS : tensor_count ? OTHER_INPUTS : FIRST_INPUT;
        if (firsts[role] == &none)
            firsts[role] = tensor;
        elements[role] = xt_add_count(elements[role], xt_tensor_elements(tensor));
        tensor_count++;
    }

    xt_features features = {0};
    char types[ROLES * (XT_MAX_TYPE_BYTES + 1) + 1];
    char *end = types;
    features.at[TOTALS] = logarithm(op->size, COUNT_WEIGHT);
    for (int role = 0; role < ROLES; role++) {
        features.at[TOTALS + 1 + role] = logarithm(elements[role], COUNT_WEIGHT);
        end = stpcpy(stpcpy(end, firsts[role]->type), ",");
    }
    features.at[TOTALS + 1 + ROLES] = logarithm(tensor_count, 1);
    place_dims(&features.at[INPUT_DIMS], firsts[FIRST_INPUT]);
    place_dims(&features.at[OUTPUT_DIMS], firsts[OUTPUTS]);
    place_word(&features, types, (size_t)(end - types));
    place_variant(&features, op->variant);
    return features;
}

uint64_t xt_largest_tensor_elements(const exectime_op *op)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        uint64_t elements = xt_tensor_elements(xt_op_tensor(op, i));
        largest = elements > largest ? elements : largest;
    }
    return largest;
}

int32_t xt_features_distance_in_profile(const xt_features *a, const xt_features *b)
{
    enum { FIRST_INPUT_ELEMENTS = TOTALS + 1, OUTPUT_ELEMENTS = TOTALS + 3 };
    int32_t sum = 0;
    for (size_t i = 0; i < KINDS; i++)
        if (i >= INPUT_DIMS || i == FIRST_INPUT_ELEMENTS || i == OUTPUT_ELEMENTS)
            sum += (a->at[i] - b->at[i]) * (a->at[i] - b->at[i]);
    return sum;
}
