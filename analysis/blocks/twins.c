#include "analysis/blocks/twins.h"

#include "analysis/blocks/blocks.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <stdint.h>

#define DIGITS "0123456789"
enum { MOST_NUMBERS = 16 };

typedef struct span {
    size_t start;
    size_t end;
} span;

/* Where a label's numbers of repeated parts are, in order. */
typedef struct numbers {
    span items[MOST_NUMBERS];
    size_t count;
} numbers;

static void add_number(numbers *found, size_t start, size_t end)
{
    if (found->count < MOST_NUMBERS)
        found->items[found->count++] = (span){start, end};
}

/* Where the modules end and the exporter's name for the op begins. */
static size_t modules_end(const char *label)
{
    const char *node = strstr(label, ".node_");
    const char *slash = strrchr(label, '/');
    if (!node && slash && xt_names_a_node(slash + 1))
        node = slash;
    return node ? (size_t)(node - label) : strlen(label);
}

/* "mlp.0" and "mlp.2" inside a repeated block are two steps of it, as are "ln_1" and "ln_2". But
 * "experts.7" is one of many. */
static bool repeats_as_last_part(const char *label, size_t start, const numbers *earlier)
{
    if (start && label[start - 1] == '_')
        return !earlier->count && 1 + strcspn(label + 1, "./") < start;
    return !earlier->count || label[start - 1] == '-' || strchr("s" DIGITS, label[start - 2]);
}

/* Exporters number their ops through the whole graph: "node_gelu", "node_gelu_1", "Conv_token_54".
 * The span includes the underscore, and is empty for the first of a kind. */
static void find_serial_number(const char *label, size_t modules, numbers *found)
{
    const char *token = strstr(label + modules, "_token_");
    token = token ? token : strstr(label, "_token_");
    if (!token && !(found->count && strncmp(label + modules, ".node_", 6) == 0))
        return;
    size_t end = strlen(label);
    const char *last = strrchr(label, '_');
    bool numbered = last[1] && !last[1 + strspn(last + 1, DIGITS)];
    add_number(found, numbered ? (size_t)(last - label) : end, end);
}

static numbers find_numbers(const char *label)
{
    numbers found = {0};
    size_t modules = modules_end(label);
    for (size_t start = strcspn(label, DIGITS), end; start < modules;
         start = end + strcspn(label + end, DIGITS)) {
        end = start + strspn(label + start, DIGITS);
        if ((!start || strchr("./_-", label[start - 1])) && strchr("./", label[end]) &&
            (end < modules || repeats_as_last_part(label, start, &found)))
            add_number(&found, start, end);
    }
    if (!found.count || found.items[found.count - 1].end < strlen(label))
        find_serial_number(label, modules, &found);
    return found;
}

/* Writes the label with `mark` in place of the chosen numbers, and returns the end. */
static char *write_marked(char *text, const char *label, const numbers *found, uint32_t chosen,
                          char mark)
{
    size_t from = 0;
    for (size_t i = 0; i < found->count; i++) {
        const span *number = &found->items[i];
        if (!(chosen >> i & 1))
            continue;
        text = mempcpy(text, label + from, number->start - from);
        if (number->start == number->end || label[number->start] == '_')
            *text++ = '_';
        *text++ = mark;
        from = number->end;
    }
    return stpcpy(text, label + from);
}

typedef struct pattern {
    UT_hash_handle hh;
    size_t family;
    uint32_t differing; /* a bit for each number */
    char key[];
} pattern;

typedef struct folding {
    xt_twin *twins;
    xt_family *families;
    size_t family_count;
    pattern *patterns;
    xt_arena scratch;
} folding;

static uint32_t differing_numbers(const char *label, const numbers *own, const char *other)
{
    numbers theirs = find_numbers(other);
    uint32_t differing = 0;
    for (size_t i = 0; i < own->count && i < theirs.count; i++) {
        span a = own->items[i], b = theirs.items[i];
        bool same = a.end - a.start == b.end - b.start &&
                    memcmp(label + a.start, other + b.start, a.end - a.start) == 0;
        differing |= (uint32_t)!same << i;
    }
    return differing;
}

static exectime_status *join_family(folding *self, size_t index)
{
    xt_twin *twin = &self->twins[index];
    char key[4 * (XT_MAX_NAME_BYTES + 3)];
    bool fits = strlen(twin->label) <= XT_MAX_NAME_BYTES;
    numbers found = fits ? find_numbers(twin->label) : (numbers){0};
    pattern *known = NULL;
    if (found.count) {
        char *end = write_marked(key, twin->label, &found, UINT32_MAX, '\0');
        for (size_t i = 0; i < sizeof twin->kinds / sizeof *twin->kinds; i++) {
            const char *kind = twin->kinds[i] ? twin->kinds[i] : "";
            end = mempcpy(end + 1, kind, strnlen(kind, XT_MAX_NAME_BYTES));
            *end = '\0';
        }
        size_t length = (size_t)(end - key);
        HASH_FIND(hh, self->patterns, key, length, known);
        if (!known) {
            if (!(known = xt_arena_array(&self->scratch, 1, sizeof *known + length)))
                return xt_no_memory();
            known->family = self->family_count;
            const char *kept = memcpy(known->key, key, length);
            HASH_ADD_KEYPTR(hh, self->patterns, kept, length, known);
            if (!XT_HASH_ADDED(known))
                return xt_no_memory();
        }
    }
    twin->family = known ? known->family : self->family_count;
    xt_family *family = &self->families[twin->family];
    if (!family->count++)
        *family = (xt_family){.name = twin->label, .first = index, .count = 1};
    else if (known)
        known->differing |= differing_numbers(twin->label, &found, family->name);
    self->family_count += twin->family == self->family_count;
    return NULL;
}

static exectime_status *name_families(folding *self, xt_arena *arena)
{
    for (const pattern *known = self->patterns; known; known = known->hh.next) {
        if (!known->differing)
            continue;
        xt_family *family = &self->families[known->family];
        char *name = xt_arena_array(arena, strlen(family->name) + sizeof "_*", 1);
        if (!name)
            return xt_no_memory();
        numbers found = find_numbers(family->name);
        write_marked(name, family->name, &found, known->differing, '*');
        family->name = name;
    }
    return NULL;
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static exectime_status *find_medians(folding *self, size_t count)
{
    double *values;
    size_t *ends;
    if (!XT_ARENA_NEW(&self->scratch, values, count) ||
        !XT_ARENA_NEW(&self->scratch, ends, self->family_count))
        return xt_no_memory();
    for (size_t i = 1; i < self->family_count; i++)
        ends[i] = ends[i - 1] + self->families[i - 1].count;
    for (size_t i = 0; i < count; i++)
        values[ends[self->twins[i].family]++] = self->twins[i].value;
    for (size_t i = 0; i < self->family_count; i++) {
        xt_family *family = &self->families[i];
        double *own = values + ends[i] - family->count;
        qsort(own, family->count, sizeof *own, compare_values);
        family->median = own[(family->count - 1) / 2];
    }
    return NULL;
}

exectime_status *xt_fold(xt_twin *twins, size_t count, xt_arena *arena, xt_family **families,
                         size_t *family_count)
{
    folding self = {.twins = twins};
    exectime_status *status = XT_ARENA_NEW(arena, self.families, count) ? NULL : xt_no_memory();
    for (size_t i = 0; !status && i < count; i++)
        status = join_family(&self, i);
    status = status ? status : name_families(&self, arena);
    status = status ? status : find_medians(&self, count);
    HASH_CLEAR(hh, self.patterns);
    xt_arena_release(&self.scratch);
    *families = self.families;
    *family_count = status ? 0 : self.family_count;
    return status;
}
