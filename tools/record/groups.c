#include "tools/record/groups.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/settings.h"
#include "store/folding.h"

#define HOST "cpu"

/* What a group is found by: the end of a message, up to its label, and whether it has one. */
typedef struct identity {
    const char *bytes;
    size_t length;
} identity;

static identity identity_of(const record_message_room *room, const record_command *command)
{
    const char *first = (const char *)room + offsetof(record_message, kind);
    return (identity){first, (size_t)(command->label - first) + !command->label[0]};
}

static record_group *look_up(const record_groups *groups, identity wanted)
{
    record_group *group = groups->latest;
    if (!group || group->hh.keylen != wanted.length ||
        memcmp(group->hh.key, wanted.bytes, wanted.length) != 0)
        HASH_FIND(hh, groups->all, wanted.bytes, wanted.length, group);
    return group;
}

/* The copy is repaired, since its text came from a driver or a program. */
static exectime_status *keep_text(record_groups *groups, const char *text, const char **kept)
{
    char *copy;
    if (!XT_ARENA_NEW(&groups->memory, copy, strlen(text) + 1))
        return xt_no_memory();
    stpcpy(copy, text);
    xt_name_repair(copy);
    *kept = copy;
    return NULL;
}

static exectime_status *keep_device(record_groups *groups, const char *device, const char **kept)
{
    char named[XT_MAX_NAME_BYTES + 1];
    XT_TRY(keep_text(groups, device, kept));
    if (!groups->selection->setting_count)
        return NULL;
    XT_TRY(xt_device_with_settings(*kept, groups->selection->settings,
                                   groups->selection->setting_count, named));
    return keep_text(groups, named, kept);
}

static exectime_status *describe(record_groups *groups, const record_command *command,
                                 record_group *group)
{
    const char *backend;
    const char *device;
    const char *other = "";
    XT_TRY(keep_text(groups, command->backend, &backend));
    XT_TRY(keep_device(groups, command->device, &device));
    XT_TRY(keep_text(groups, command->name, &group->name));
    XT_TRY(keep_text(groups, command->shape, &group->key.shape));
    if (command->kind >= RECORD_TO_DEVICE)
        XT_TRY(keep_device(groups,
                           command->kind == RECORD_BETWEEN_DEVICES ? command->to_device
                                                                   : groups->processor,
                           &other));
    group->labelled = command->label[0];
    group->kind = command->kind;
    group->key.size = command->bytes;
    /* A kernel may touch any part of its buffers, and its work is not known either. */
    group->key.bytes = command->kind == RECORD_KERNEL ? EXECTIME_UNKNOWN_BYTES : 0;
    group->layer = (xt_layer_key){group->name, XT_TRANSFER_OP, backend, device};
    xt_series_key *series = &group->key.series;
    if (command->kind == RECORD_TO_DEVICE) {
        *series = (xt_series_key){HOST, other, backend, device, .transfer = true};
        group->layer.label = "copy to device";
    } else if (command->kind == RECORD_TO_HOST) {
        *series = (xt_series_key){backend, device, HOST, other, .transfer = true};
        group->layer.label = "copy to host";
    } else if (command->kind == RECORD_BETWEEN_DEVICES) {
        *series = (xt_series_key){backend, device, backend, other, .transfer = true};
        group->layer.label = "copy between devices";
    } else {
        *series = (xt_series_key){backend, device, group->name, "", .transfer = false};
        group->layer.op = group->name;
    }
    return xt_key_check(&group->key);
}

static exectime_status *add_group(record_groups *groups, const record_command *command,
                                  identity wanted, record_group **added)
{
    record_group *group;
    char *bytes;
    if (!XT_ARENA_NEW(&groups->memory, group, 1) ||
        !XT_ARENA_NEW(&groups->memory, bytes, wanted.length))
        return xt_no_memory();
    HASH_ADD_KEYPTR(hh, groups->all, memcpy(bytes, wanted.bytes, wanted.length), wanted.length,
                    group);
    if (!XT_HASH_ADDED(group))
        return xt_no_memory();
    /* It stays even if this fails, so that a command that is refused costs memory only once. */
    XT_TRY(describe(groups, command, group));
    group->valid = true;
    *added = group;
    return NULL;
}

exectime_status *record_groups_find(record_groups *groups, const record_message_room *room,
                                    const record_command *command, record_group **group)
{
    identity wanted = identity_of(room, command);
    *group = look_up(groups, wanted);
    record_message_room folded_room;
    record_command folded;
    if (!*group && HASH_COUNT(groups->all) >= XT_MAX_SHAPES) {
        folded = *command;
        folded.shape = NULL;
        folded.bytes = xt_folded_size(command->bytes);
        record_pack(&folded, &room->message.timing, &folded_room);
        folded = record_unpack(&folded_room);
        command = &folded;
        wanted = identity_of(&folded_room, command);
        *group = look_up(groups, wanted);
        groups->folded++;
    }
    if (!*group)
        XT_TRY(add_group(groups, command, wanted, group));
    if (!(*group)->valid)
        return xt_error(EXECTIME_ERROR_FORMAT, "its description was refused before");
    groups->latest = *group;
    return NULL;
}

exectime_status *record_groups_add(record_groups *groups, record_group *group,
                                   const xt_sample *sample, int64_t when_us)
{
    xt_sample_room room;
    xt_stats one = xt_stats_of_sample(sample, when_us, &room);
    XT_TRY(xt_stats_merge(&group->fresh, &one));
    if (group->fresh.count == 1) {
        group->next_fresh = groups->fresh;
        groups->fresh = group;
    }
    group->count++;
    group->total_ns = xt_add_ns(group->total_ns, sample->ns);
    return NULL;
}

static exectime_status *hand_over(record_groups *groups, record_group *group)
{
    XT_TRY(xt_store_add_stats(groups->store, &group->key, 0, &group->fresh));
    exectime_status *status = NULL;
    if (!group->labelled) {
        xt_layer_stats stats = {group->fresh, 0,
                                xt_multiply_count(xt_key_bytes(&group->key), group->fresh.count)};
        status = xt_workloads_add_layer(groups->layers, &RECORD_KEY, &group->layer, &stats);
    }
    xt_stats_release(&group->fresh);
    groups->fresh = group->next_fresh;
    return status;
}

exectime_status *record_groups_hand_over(record_groups *groups)
{
    if (!groups->fresh)
        return NULL;
    exectime_status *status = NULL;
    xt_store_lock(groups->store);
    while (groups->fresh && !status)
        status = hand_over(groups, groups->fresh);
    xt_store_unlock(groups->store);
    return status;
}

void record_groups_release(record_groups *groups)
{
    for (record_group *group = groups->fresh; group; group = group->next_fresh)
        xt_stats_release(&group->fresh);
    HASH_CLEAR(hh, groups->all);
    xt_arena_release(&groups->memory);
}
