/* NVTX's calls, which a program's copies of its header send here. That needs no CUPTI, so ranges
 * that open before CUDA starts are seen too. */
#include "backends/common/record/recorder.h"
#include "backends/cuda/record/ranges.h"
#include "libprofiler/base/hash.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "libprofiler/base/fork.h"

typedef struct short_text {
    char bytes[256];
} short_text;

typedef struct kept_text {
    UT_hash_handle hh;
    char bytes[];
} kept_text;

static xt_lock lock;
static kept_text *kept_texts;

/* The handle of a domain or of a registered string is its text. NULL without memory. */
static void *keep(const char *text)
{
    text = text ? text : "";
    size_t length = strlen(text);
    kept_text *kept;
    xt_lock_take(&lock);
    HASH_FIND(hh, kept_texts, text, length, kept);
    if (!kept && (kept = calloc(1, sizeof *kept + length + 1))) {
        memcpy(kept->bytes, text, length);
        HASH_ADD_KEYPTR(hh, kept_texts, kept->bytes, length, kept);
        kept = XT_HASH_KEEP(kept);
    }
    xt_lock_drop(&lock);
    return kept ? kept->bytes : NULL;
}

/* UTF-8 whatever the program's locale, which wcstombs would follow. */
static const char *narrow(const wchar_t *wide, short_text *room)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    char *end = room->bytes;
    for (; wide && *wide && end + sizeof leads < room->bytes + sizeof room->bytes; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (char)(leads[more] | code >> 6 * more);
        while (more--)
            *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *end = '\0';
    return room->bytes;
}

static const char *name_of(const nvtxEventAttributes_t *event, short_text *room)
{
    const char *name = NULL;
    if (event && event->messageType == NVTX_MESSAGE_TYPE_ASCII)
        name = event->message.ascii;
    else if (event && event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        name = narrow(event->message.unicode, room);
    else if (event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        name = (const char *)event->message.registered;
    return name ? name : "";
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    short_text room;
    return record_ranges_push(domain, name_of(event, &room));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int push_text(const char *name)
{
    return record_ranges_push(NULL, name ? name : "");
}

static int push_wide(const wchar_t *name)
{
    short_text room;
    return push_text(narrow(name, &room));
}

static int pop_in(nvtxDomainHandle_t domain)
{
    return record_ranges_pop(domain);
}

static int pop(void)
{
    return record_ranges_pop(NULL);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    short_text room;
    return record_ranges_start(name_of(event, &room));
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    (void)domain;
    return start_event(event);
}

static nvtxRangeId_t start_text(const char *name)
{
    return record_ranges_start(name ? name : "");
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    short_text room;
    return start_text(narrow(name, &room));
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t number)
{
    (void)domain;
    record_ranges_end(number);
}

static void *keep_wide(const wchar_t *text)
{
    short_text room;
    return keep(narrow(text, &room));
}

static void *register_text(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return keep(text);
}

static void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    (void)domain;
    return keep_wide(text);
}

#define CORE(call, function)                                                                       \
    {                                                                                              \
        NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##call, (void (*)(void))(function)                     \
    }
#define CORE2(call, function)                                                                      \
    {                                                                                              \
        NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##call, (void (*)(void))(function)                   \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned place;
    void (*function)(void);
} hooks[] = {
    CORE(RangePushEx, push_event),
    CORE(RangePushA, push_text),
    CORE(RangePushW, push_wide),
    CORE(RangePop, pop),
    CORE(RangeStartEx, start_event),
    CORE(RangeStartA, start_text),
    CORE(RangeStartW, start_wide),
    CORE(RangeEnd, record_ranges_end),
    CORE2(DomainRangePushEx, push_in),
    CORE2(DomainRangePop, pop_in),
    CORE2(DomainRangeStartEx, start_in),
    CORE2(DomainRangeEnd, end_in),
    CORE2(DomainCreateA, keep),
    CORE2(DomainCreateW, keep_wide),
    CORE2(DomainRegisterStringA, register_text),
    CORE2(DomainRegisterStringW, register_wide),
};

__attribute__((constructor)) static void make_lock(void)
{
    xt_lock_init(&lock);
}

RECORD_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !record_connect())
        return 0;
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(hooks[i].module, &table, &size) &&
            hooks[i].place < size && table[hooks[i].place])
            *table[hooks[i].place] = hooks[i].function;
    }
    return 1;
}
