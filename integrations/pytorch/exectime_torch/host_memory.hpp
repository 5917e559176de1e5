// How much PyTorch's allocator for the CPU has given out in timed runs. That allocator keeps no
// count itself, so this one stands in front of it.
#ifndef EXECTIME_TORCH_HOST_MEMORY_HPP
#define EXECTIME_TORCH_HOST_MEMORY_HPP

#include "threads.hpp"

#include <c10/core/CPUAllocator.h>

namespace exectime_torch
{

// Never destroyed, since tensors keep pointers to it.
class HostMemory : public c10::Allocator
{
public:
    static HostMemory &get()
    {
        static HostMemory *const only = new HostMemory;
        return *only;
    }

    // A program's own allocator is left alone.
    void count(bool on)
    {
        c10::Allocator *current = c10::GetCPUAllocator();
        if (current == this || (current == plain && plain_deleter))
            c10::SetCPUAllocator(on ? this : plain);
    }

    int64_t bytes_in_use() const
    {
        return blocks->bytes;
    }

    void start_afresh()
    {
        blocks = new Blocks;
    }

    c10::DataPtr allocate(size_t size) override
    {
        c10::DataPtr block = plain->allocate(size);
        Run *run = size < least_bytes ? nullptr : this_thread.open_run();
        if (!run || run->gpu >= 0 || !block || !block.compare_exchange_deleter(plain_deleter, free))
            return block;
        {
            std::lock_guard<std::mutex> lock(blocks->mutex);
            size_t &known = blocks->sizes[block.get()];
            blocks->bytes += int64_t(size - std::exchange(known, size));
        }
        std::lock_guard<std::mutex> lock(run->mutex);
        if (!run->has_ended)
            run->note_memory(blocks->bytes - run->host_bytes_before);
        return block;
    }

    c10::DeleterFnPtr raw_deleter() const override
    {
        return free;
    }

    void copy_data(void *to, const void *from, size_t size) const override
    {
        plain->copy_data(to, from, size);
    }

private:
    static constexpr size_t least_bytes = 4096; // counting a block costs as much as a tiny op

    struct Blocks {
        std::mutex mutex;
        std::unordered_map<void *, size_t> sizes;
        std::atomic<int64_t> bytes{0};
    };

    c10::Allocator *const plain = c10::GetDefaultCPUAllocator();
    const c10::DeleterFnPtr plain_deleter = plain->raw_deleter();
    Blocks *blocks = new Blocks;

    static void free(void *block)
    {
        HostMemory &self = get();
        if (self.blocks->bytes) {
            std::lock_guard<std::mutex> lock(self.blocks->mutex);
            auto found = self.blocks->sizes.find(block);
            if (found != self.blocks->sizes.end()) {
                self.blocks->bytes -= int64_t(found->second);
                self.blocks->sizes.erase(found);
            }
        }
        self.plain_deleter(block);
    }
};

} // namespace exectime_torch

#endif
