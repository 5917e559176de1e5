#include "observer/profiler/catalog.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/backend.h"
#include "libprofiler/model/op.h"
#include "libprofiler/model/shape.h"
#include "store/device_choice.h"
#include "store/folding.h"

#define MAX_PAIRS 8192 /* what a shard has room for */

typedef struct xt_device_list {
    uint64_t devices;
    xt_workload_key key;
    struct xt_device_list *earlier;
    char text[];
} xt_device_list;

void xt_catalog_init(xt_catalog *catalog, exectime_store *store, xt_pools *pools,
                     const exectime_profiler_options *options)
{
    catalog->store = store;
    catalog->pools = pools;
    catalog->warmup_runs = options->warmup_runs == EXECTIME_NO_WARMUP ? 0 : options->warmup_runs;
    catalog->expected_devices = UINT64_MAX;
    catalog->max_shapes = options->max_shapes ? options->max_shapes : XT_MAX_SHAPES;
    catalog->model = xt_model_id(options->model);
    stpcpy(catalog->workload, options->workload ? options->workload : "");
    xt_lock_init(&catalog->lock);
}

void xt_catalog_release(xt_catalog *catalog)
{
    xt_lock_destroy(&catalog->lock);
    xt_index_release(&catalog->nodes);
    xt_index_release(&catalog->shapes);
    xt_index_release(&catalog->folded_shapes);
    xt_index_release(&catalog->pairs);
    for (xt_device_list *list = catalog->device_lists, *earlier; list; list = earlier) {
        earlier = list->earlier;
        free(list);
    }
}

static const xt_workload_key *find_workload(const xt_catalog *catalog, uint64_t devices)
{
    const xt_device_list *list = catalog->device_lists;
    while (list && list->devices != devices)
        list = list->earlier;
    return list ? &list->key : NULL;
}

/* Needs the lock. A device that the text has no room for is left out of it. */
static const xt_workload_key *add_workload(xt_catalog *catalog, uint64_t devices)
{
    char text[XT_MAX_DEVICES_BYTES + 1] = "";
    for (size_t i = 0; i < catalog->device_count; i++)
        if (devices >> i & 1)
            exectime_status_free(
                xt_devices_add(text, catalog->devices[i].id, catalog->devices[i].name));
    xt_device_list *list = malloc(sizeof *list + strlen(text) + 1);
    if (!list)
        return NULL;
    stpcpy(list->text, text);
    list->devices = devices;
    list->key = (xt_workload_key){catalog->workload, list->text, catalog->model};
    list->earlier = catalog->device_lists;
    catalog->device_lists = list;
    return &list->key;
}

exectime_status *xt_catalog_workload(xt_catalog *catalog, uint64_t devices,
                                     const xt_workload_key **workload)
{
    size_t count = catalog->device_count;
    uint64_t all = count ? UINT64_MAX >> (XT_MAX_CATALOG_DEVICES - count) : 0;
    devices = devices ? devices & all : all;
    *workload = find_workload(catalog, devices);
    if (*workload || !devices)
        return NULL;
    xt_lock_take(&catalog->lock);
    *workload = find_workload(catalog, devices);
    *workload = *workload ? *workload : add_workload(catalog, devices);
    xt_lock_drop(&catalog->lock);
    return *workload ? NULL : xt_no_memory();
}

/* Needs the lock. 0 if there are too many. */
static uint64_t device_bit(xt_catalog *catalog, const char *id, const char *name)
{
    size_t i = 0;
    for (; i < catalog->device_count; i++) {
        if (strcmp(catalog->devices[i].id, id) != 0)
            continue;
        if (strcmp(catalog->devices[i].name, name) == 0)
            return UINT64_C(1) << i;
        /* Two devices under one id are alternatives, so do not expect a run to use both. */
        atomic_compare_exchange_strong(&catalog->expected_devices, &(uint64_t){UINT64_MAX}, 0);
    }
    if (i == XT_MAX_CATALOG_DEVICES)
        return 0;
    catalog->devices[i].id = id;
    catalog->devices[i].name = name;
    catalog->device_count++;
    return UINT64_C(1) << i;
}

/* `*device` gets the name that the store knows it by, and `*devices` its bit. */
static exectime_status *use_backend(xt_catalog *catalog, exectime_backend *backend,
                                    const char **device, uint64_t *devices)
{
    *device = backend->device;
    XT_TRY(xt_store_register(catalog->store, backend->id, device));
    xt_lock_take(&catalog->lock);
    *devices |= device_bit(catalog, backend->id, *device);
    xt_lock_drop(&catalog->lock);
    return NULL;
}

/* Consumes `made`, and returns it or an equal one. NULL without memory. */
static void *add_numbered(xt_catalog *catalog, xt_index *index, void *made, size_t *number)
{
    xt_lock_take(&catalog->lock);
    *number = index == &catalog->nodes ? index->count : xt_catalog_key_count(catalog);
    void *known = xt_index_add(index, made);
    xt_lock_drop(&catalog->lock);
    if (known != made)
        free(made);
    return known;
}

/* A label never makes an op fail, so one that a store would refuse is mended. */
static void copy_label(char copy[XT_MAX_NAME_BYTES + 1], const char *label)
{
    size_t length = label ? strnlen(label, XT_MAX_NAME_BYTES) : 0;
    *(char *)mempcpy(copy, label ? label : "", length) = '\0';
    exectime_status *unfit = xt_text_check(copy, XT_MAX_NAME_BYTES, "the label");
    if (unfit)
        xt_name_repair(copy);
    exectime_status_free(unfit);
}

static exectime_status *add_node(xt_catalog *catalog, const exectime_site_info *info,
                                 const xt_description *description, xt_node **node)
{
    const exectime_timer_vtable *timer;
    void *timer_user;
    xt_span_pool *pool;
    const char *device, *to_device = "";
    uint64_t devices = 0;
    char label[XT_MAX_NAME_BYTES + 1];
    XT_TRY(xt_name_check(info->op->name, "the op's name"));
    XT_TRY(exectime_backend_timer(info->timed_by, &timer, &timer_user));
    if (!xt_observer_hold_backend(catalog->observer, info->backend))
        return xt_no_memory();
    XT_TRY(xt_pools_find(catalog->pools, info->timed_by, timer, &pool));
    XT_TRY(use_backend(catalog, info->backend, &device, &devices));
    if (info->to)
        XT_TRY(use_backend(catalog, info->to, &to_device, &devices));
    copy_label(label, info->op->label);
    xt_node *made =
        xt_indexed_new(description, sizeof *made + strlen(info->op->name) + strlen(label) + 2);
    if (!made)
        return xt_no_memory();
    char *own_label = stpcpy(made->texts, info->op->name) + 1;
    stpcpy(own_label, label);
    made->name = (xt_op_name){info->backend->id, info->to ? info->to->id : made->texts,
                              info->to != NULL, devices};
    made->is_folded = strcmp(label, XT_FOLDED_LABEL) == 0;
    made->layer.key = (xt_layer_key){own_label, made->texts, info->backend->id, device};
    made->pool = pool;
    made->to_device = to_device;
    xt_warmup_init(&made->warmup, catalog);
    *node = add_numbered(catalog, &catalog->nodes, made, &made->layer.number);
    return *node ? NULL : xt_no_memory();
}

static void describe_node(xt_description *description, const exectime_site_info *info)
{
    xt_describe(description, (const void *[]){info->backend, info->to, info->timed_by}, info->op,
                XT_LABEL);
}

static exectime_status *find_new_node(xt_catalog *catalog, const exectime_site_info *info,
                                      xt_node **node)
{
    exectime_op op = *info->op;
    exectime_site_info own = *info;
    own.op = &op;
    if (catalog->nodes.count >= XT_MAX_LAYERS && op.label && op.label[0])
        op.label = XT_FOLDED_LABEL;
    xt_description description;
    describe_node(&description, &own);
    *node = xt_index_find(&catalog->nodes, &description);
    exectime_status *status = *node ? NULL : add_node(catalog, &own, &description, node);
    xt_description_release(&description);
    return status;
}

/* The op has been checked. */
static exectime_status *add_shape(xt_catalog *catalog, xt_index *index, const xt_node *node,
                                  const exectime_op *op, const xt_description *description,
                                  const xt_shape **shape)
{
    char *text;
    XT_TRY(xt_shape_format(op, &text));
    xt_key key = {{node->name.backend, node->layer.key.device, node->name.op, node->to_device,
                   node->name.transfer, op->quantized},
                  op->size,
                  text,
                  op->bytes};
    exectime_status *status = xt_key_check(&key);
    xt_shape *made = status ? NULL : xt_indexed_new(description, sizeof *made + strlen(text) + 1);
    if (made) {
        stpcpy(made->text, text);
        key.shape = made->text;
        made->plain = made;
        made->bytes = xt_key_bytes(&key);
        made->is_folded = index == &catalog->folded_shapes;
        made->key = (xt_numbered_key){.work = op->work, .key = key};
        *shape = add_numbered(catalog, index, made, &made->key.number);
    }
    free(text);
    return status || *shape ? status : xt_no_memory();
}

static void describe_shape(xt_description *description, const exectime_site_info *info,
                           const exectime_op *op)
{
    xt_describe(description, (const void *[]){info->backend, info->to, NULL}, op, XT_SHAPE);
}

static exectime_status *find_shape_past_cap(xt_catalog *catalog, const exectime_site_info *info,
                                            const xt_node *node, const exectime_op *op,
                                            const xt_shape **shape)
{
    exectime_op folded = {
        .name = op->name,
        .size = xt_folded_size(op->size),
        .quantized = op->quantized,
        .bytes = op->bytes ? EXECTIME_UNKNOWN_BYTES : 0,
    };
    xt_description description;
    describe_shape(&description, info, &folded);
    *shape = xt_index_find(&catalog->folded_shapes, &description);
    exectime_status *status =
        *shape ? NULL
               : add_shape(catalog, &catalog->folded_shapes, node, &folded, &description, shape);
    xt_description_release(&description);
    return status;
}

/* Bytes past the limit of 17 TB count as unknown. */
static xt_subject subject_of(const xt_node *node, const xt_shape *shape, uint64_t work,
                             uint64_t bytes)
{
    bytes = bytes > XT_MAX_SUBJECT_BYTES ? 0 : bytes;
    return (xt_subject){&node->name, shape, work, .bytes = bytes & XT_MAX_SUBJECT_BYTES};
}

static exectime_status *find_new_shape(xt_catalog *catalog, const exectime_site_info *info,
                                       const xt_node *node, const xt_description *description,
                                       xt_subject *subject)
{
    exectime_op op;
    const xt_shape *shape = NULL;
    XT_TRY(xt_op_read(info->op, &op));
    /* A size past the limit is refused where a shape is added. */
    if (catalog->shapes.count < catalog->max_shapes || op.size > INT64_MAX)
        XT_TRY(add_shape(catalog, &catalog->shapes, node, &op, description, &shape));
    else
        XT_TRY(find_shape_past_cap(catalog, info, node, &op, &shape));
    *subject = subject_of(node, shape, op.work, xt_bytes_moved(op.size, op.bytes));
    return NULL;
}

exectime_status *xt_catalog_find(xt_catalog *catalog, const exectime_site_info *info,
                                 xt_node **node, xt_subject *subject)
{
    /* Both first, so that the two searches wait for memory together. */
    xt_description of_node, of_shape;
    describe_node(&of_node, info);
    describe_shape(&of_shape, info, info->op);
    *node = xt_index_find(&catalog->nodes, &of_node);
    const xt_shape *shape = xt_index_find(&catalog->shapes, &of_shape);
    exectime_status *status = *node ? NULL : find_new_node(catalog, info, node);
    if (!status && shape)
        *subject = subject_of(*node, shape, shape->key.work, shape->bytes);
    else if (!status)
        status = find_new_shape(catalog, info, *node, &of_shape, subject);
    xt_description_release(&of_node);
    xt_description_release(&of_shape);
    return status;
}

void xt_catalog_pair(xt_catalog *catalog, xt_subject *subject)
{
    const xt_node *node = xt_node_named(subject->name);
    const xt_shape *shape = subject->detail;
    if (node->is_folded || shape->is_folded)
        return;
    xt_description description;
    xt_describe(&description, (const void *[]){node, shape, NULL}, &(exectime_op){0}, 0);
    const xt_shape *pair = xt_index_find(&catalog->pairs, &description);
    xt_shape *made = !pair && catalog->pairs.count < MAX_PAIRS
                         ? xt_indexed_new(&description, sizeof *made)
                         : NULL;
    xt_description_release(&description);
    if (made) {
        made->plain = shape;
        made->key = (xt_numbered_key){
            .layer = &node->layer, .work = shape->key.work, .key = shape->key.key};
        pair = add_numbered(catalog, &catalog->pairs, made, &made->key.number);
    }
    if (pair && pair->key.number <= XT_MAX_PAIR_NUMBER) {
        subject->detail = pair;
        subject->pair_number = pair->key.number & XT_MAX_PAIR_NUMBER;
    }
}

void xt_warmup_init(xt_warmup *warmup, const xt_catalog *catalog)
{
    *warmup = (xt_warmup){.last_run = catalog->warmup_runs ? UINT64_MAX : 0};
}

/* A run that began before the last warm-up run warms up too: it may be what compiles the kernel. */
bool xt_warmup_includes(xt_warmup *warmup, xt_catalog *catalog, uint64_t run_number)
{
    xt_lock_take(&catalog->lock);
    if (warmup->runs_seen < catalog->warmup_runs && run_number > warmup->newest_run_seen) {
        warmup->newest_run_seen = run_number;
        warmup->runs_seen++;
    }
    if (warmup->runs_seen == catalog->warmup_runs)
        atomic_store(&warmup->last_run, warmup->newest_run_seen);
    bool warms_up = run_number <= warmup->newest_run_seen;
    xt_lock_drop(&catalog->lock);
    return warms_up;
}
