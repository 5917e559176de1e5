/* A command that is still to be timed, whatever its device API. */
#ifndef XT_EVENT_H
#define XT_EVENT_H

#include "backends/common/stamps.h"

#include <stdbool.h>

typedef struct xt_event xt_event;

/* What is known of a command. With neither of the first two set, it has not finished. */
typedef struct xt_outcome {
    bool timed;
    const char *fault; /* static; completes "a command ...", such as "failed on the device" */
    int error;         /* the API's code for the fault, or 0 */
    xt_stamps stamps;
} xt_outcome;

/* None of these may wait for the device. */
typedef struct xt_event_api {
    const char *name; /* for messages: "OpenCL" */
    /* `stamps.queued` is needed only for a timeline. */
    xt_outcome (*read)(const xt_event *event, bool timeline);
    void (*retain)(const xt_event *event);
    void (*release)(const xt_event *event);
    /* Sends the device what the queue holds back. True if the rest of that queue went with it. */
    bool (*flush)(const xt_event *event, void *queue);
    /* A kernel's name for free(), or NULL. */
    char *(*kernel_name)(const xt_event *event, void *kernel);
} xt_event_api;

struct xt_event {
    const xt_event_api *api;
    const void *driver; /* the API's own */
    void *handle;
};

/* A command that a driver has just accepted. */
typedef struct xt_launch {
    xt_event event;
    bool shared;      /* the event is the caller's; otherwise whoever gets this must release it */
    const char *call; /* static, such as "clEnqueueReadBuffer" */
    void *queue;
    void *kernel;      /* may be NULL */
    int64_t before_ns; /* on the host's clock, around the call, with XT_INTEREST_TIMELINE */
    int64_t after_ns;
} xt_launch;

/* What must be found out about the next launch. */
typedef enum xt_interest { XT_INTEREST_NONE, XT_INTEREST_EVENT, XT_INTEREST_TIMELINE } xt_interest;

#endif
