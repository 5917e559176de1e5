// Ends runs on a thread of its own. Ending a run adds its samples to the store, and a model that
// feeds a GPU has no time to spare for that.
#ifndef EXECTIME_TORCH_ENDER_HPP
#define EXECTIME_TORCH_ENDER_HPP

#include <exectime/observer.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace exectime_torch
{

class Ender
{
public:
    ~Ender()
    {
        {
            std::lock_guard<std::mutex> lock(mutex);
            closing = true;
        }
        changed.notify_all();
        if (thread.joinable())
            thread.join();
    }

    // While the thread is busy the caller ends its own run.
    void end(exectime_run *run)
    {
        if (hand_over(run))
            changed.notify_all();
        else
            exectime_observer_run_end(run);
    }

    void wait()
    {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [this] { return !current; });
    }

private:
    std::mutex mutex;
    std::condition_variable changed;
    exectime_run *current = nullptr;
    bool closing = false;
    std::thread thread;

    bool hand_over(exectime_run *run)
    try {
        std::lock_guard<std::mutex> lock(mutex);
        if (current)
            return false;
        if (!thread.joinable())
            thread = std::thread([this] { work(); });
        current = run;
        return true;
    } catch (const std::exception &) {
        return false;
    }

    void work()
    {
        std::unique_lock<std::mutex> lock(mutex);
        for (;;) {
            changed.wait(lock, [this] { return current || closing; });
            if (!current)
                return;
            lock.unlock();
            exectime_observer_run_end(current);
            lock.lock();
            current = nullptr;
            changed.notify_all();
        }
    }
};

} // namespace exectime_torch

#endif
