/* Prints the calls that exectime.hpp's scopes make, with no exceptions or with the library off. */
#include <exectime/exectime.hpp>

#include <cstdio>

static void infer(exectime_observer *observer, exectime_backend *backend, bool fails)
{
    exectime::Op relu("Relu", {{}, {std::string("float") + "16", {2, 3}}});
    const exectime::Op moved = std::move(relu);
    exectime::RunScope run(observer);
    {
        exectime::OpScope op(run, backend, moved.get());
        op.cancel();
    }
    const exectime::OpScope op(run, backend, moved.get());
    if (fails)
        run.cancel();
}

#ifdef EXECTIME_DISABLE
int main()
{
    infer(nullptr, nullptr, false);
}
#else
int main()
{
    static int handle;
    exectime_observer_vtable calls = {};
    calls.struct_size = sizeof calls;
    calls.prepare = [](void *, const exectime_site_info *info, void **site) -> exectime_status * {
        std::printf("%s ", info->shape);
        *site = &handle;
        return nullptr;
    };
    calls.run_begin = [](void *) -> void * { return &handle; };
    calls.op_begin = [](void *, void *) -> void * { return &handle; };
    calls.op_end = [](void *, void *) { std::printf("op_end "); };
    calls.op_cancel = [](void *, void *) { std::printf("op_cancel "); };
    calls.run_end = [](void *) { std::printf("run_end "); };
    calls.run_cancel = [](void *) { std::printf("run_cancel "); };
    exectime::Backend cpu;
    exectime::Observer observer;
    if (!exectime::Status(exectime_cpu_backend_new(nullptr, exectime::out(cpu))).ok() ||
        !exectime::Status(exectime_observer_new(&calls, nullptr, exectime::out(observer))).ok())
        return 1;
    infer(observer.get(), cpu.get(), false);
    infer(observer.get(), cpu.get(), true);
    exectime::Measurement measured;
    const exectime::Status status = exectime_measure(
        cpu.get(), [](void *) -> exectime_status * { return nullptr; }, nullptr, nullptr,
        exectime::out(measured));
    return status.ok() && measured->calls ? 0 : 1;
}
#endif
