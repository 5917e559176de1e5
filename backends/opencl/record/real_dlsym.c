/* The C library's dlsym, which cannot be found by calling dlsym once the module defines that. */
#include "backends/opencl/record/module.h"

#include <dlfcn.h>

#ifdef __GLIBC__

/* Sanitizers call dlsym while they start, so this may use nothing that they intercept. */
static xt_lookup_fn search(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
                                           "GLIBC_2.27", "GLIBC_2.4",   "GLIBC_2.0"};
    void *found = NULL;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return __extension__(xt_lookup_fn) found;
}

#else

#include <link.h>
#include <string.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */

/* A GNU hash table gives the number of symbols only as the end of its last chain. */
static uint32_t count_symbols(const uint32_t *table)
{
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *chains = buckets + table[0];
    uint32_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(chains[last - table[1]] & 1))
        last++;
    return last + 1;
}

/* musl and Android have no dlvsym. Both leave the addresses in a dynamic section relative. */
static xt_lookup_fn search_symbols(uintptr_t base, const ElfW(Dyn) * entry)
{
    const ElfW(Sym) *symbols = NULL;
    const char *names = NULL;
    const uint32_t *hashes = NULL;
    const uint32_t *gnu_hashes = NULL;
    for (; entry->d_tag != DT_NULL; entry++) {
        const void *address = (const void *)(base + entry->d_un.d_ptr);
        symbols = entry->d_tag == DT_SYMTAB ? address : symbols;
        names = entry->d_tag == DT_STRTAB ? address : names;
        hashes = entry->d_tag == DT_HASH ? address : hashes;
        gnu_hashes = entry->d_tag == DT_GNU_HASH ? address : gnu_hashes;
    }
    uint32_t count = hashes ? hashes[1] : gnu_hashes ? count_symbols(gnu_hashes) : 0;
    for (uint32_t i = 0; symbols && names && i < count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, "dlsym") == 0)
            return (xt_lookup_fn)(base + symbols[i].st_value);
    return NULL;
}

/* The first library but this one that has it. */
static int search_library(struct dl_phdr_info *library, size_t size, void *found)
{
    (void)size;
    const ElfW(Dyn) *dynamic = NULL;
    bool is_ours = false;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const ElfW(Dyn) *)start;
        is_ours |=
            segment->p_type == PT_LOAD && (uintptr_t)search_library - start < segment->p_memsz;
    }
    if (!is_ours && dynamic)
        *(xt_lookup_fn *)found = search_symbols(library->dlpi_addr, dynamic);
    return *(xt_lookup_fn *)found != NULL;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static xt_lookup_fn search(void)
{
    xt_lookup_fn found = NULL;
    dl_iterate_phdr(search_library, &found);
    return found;
}

#endif

xt_lookup_fn record_real_dlsym(void)
{
    static _Atomic(xt_lookup_fn) known;
    xt_lookup_fn found = atomic_load_explicit(&known, memory_order_relaxed);
    if (!found) {
        found = search();
        atomic_store_explicit(&known, found, memory_order_relaxed);
    }
    return found;
}
