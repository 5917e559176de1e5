#include "observer/trace/queue_rows.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"

#include <stdlib.h>
#include <string.h>

#define MAX_QUEUES 256
#define MAX_ROWS 256   /* of one queue */
#define MAX_SPANS 4096 /* of one row: how late a command may come and still find its gap */

typedef struct span {
    int64_t start_ns;
    int64_t end_ns;
} span;

typedef struct row {
    uint32_t id;
    span *busy; /* in order, and apart */
    size_t count;
    size_t capacity;
} row;

typedef struct xt_queue {
    UT_hash_handle hh;
    row *rows;
    size_t count;
    size_t capacity;
    char name[];
} xt_queue;

static void free_queue(xt_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        free(queue->rows[i].busy);
    free(queue->rows);
    free(queue);
}

/* The table stays in order of use. NULL without memory. */
static xt_queue *use_queue(xt_queue_rows *rows, const char *name)
{
    size_t length = strlen(name);
    xt_queue *queue;
    HASH_FIND(hh, rows->queues, name, length, queue);
    if (queue && !queue->hh.next)
        return queue;
    xt_queue *leaving = queue || HASH_COUNT(rows->queues) < MAX_QUEUES ? queue : rows->queues;
    if (leaving)
        HASH_DEL(rows->queues, leaving);
    if (!queue) {
        if (leaving)
            free_queue(leaving);
        queue = calloc(1, sizeof *queue + length + 1);
        if (!queue)
            return NULL;
        memcpy(queue->name, name, length + 1);
    }
    HASH_ADD_KEYPTR(hh, rows->queues, queue->name, length, queue);
    if (XT_HASH_ADDED(queue))
        return queue;
    free_queue(queue);
    return NULL;
}

/* Where the span belongs in the row, if there is a gap for it. */
static bool find_gap(const row *line, span wanted, size_t *position)
{
    size_t at = line->count;
    while (at && line->busy[at - 1].end_ns > wanted.start_ns)
        at--;
    *position = at;
    return at == line->count || wanted.end_ns <= line->busy[at].start_ns;
}

static exectime_status *occupy(row *line, size_t position, span taken)
{
    XT_TRY(XT_RESERVE(line->busy, line->capacity, line->count + 1));
    memmove(&line->busy[position + 1], &line->busy[position],
            (line->count++ - position) * sizeof(span));
    line->busy[position] = taken;
    if (line->count == MAX_SPANS) {
        /* The older half becomes one span, gaps and all. */
        line->count = MAX_SPANS / 2;
        line->busy[MAX_SPANS / 2].start_ns = line->busy[0].start_ns;
        memmove(line->busy, &line->busy[MAX_SPANS / 2], line->count * sizeof(span));
    }
    return NULL;
}

exectime_status *xt_queue_rows_place(xt_queue_rows *rows, const char *queue, int64_t start_ns,
                                     int64_t end_ns, xt_row_choice *choice)
{
    xt_queue *track = use_queue(rows, queue);
    if (!track)
        return xt_no_memory();
    span wanted = {start_ns, end_ns};
    size_t index = 0;
    size_t position = 0;
    while (index < track->count && !find_gap(&track->rows[index], wanted, &position))
        index++;
    *choice = (xt_row_choice){.index = index, .is_new = index == track->count};
    if (choice->is_new) {
        if (index == MAX_ROWS) {
            /* A fresh row takes the last one's place. */
            index--;
        } else {
            XT_TRY(XT_RESERVE(track->rows, track->capacity, index + 1));
            track->count++;
        }
        track->rows[index].id = rows->rows_made++;
        track->rows[index].count = position = 0;
    }
    choice->id = track->rows[index].id;
    return occupy(&track->rows[index], position, wanted);
}

void xt_queue_rows_clear(xt_queue_rows *rows)
{
    XT_HASH_FREE(rows->queues, free_queue);
}
