/* A C++ executor of two ops, the second of which fails now and then. Usage: runtime STORE */
#include <exectime/exectime.hpp>

#include <cmath>
#include <cstdio>

struct Node {
    exectime::Op op;
    void (*compute)(std::vector<float> &values);
    exectime_site *site;
};

static void double_all(std::vector<float> &values)
{
    for (float &value : values)
        value *= 2;
}

static void take_roots(std::vector<float> &values)
{
    for (float &value : values) {
        if (value < 0)
            throw std::domain_error("a negative input");
        value = std::sqrt(value);
    }
}

static void infer(exectime_observer *observer, const std::vector<Node> &nodes,
                  std::vector<float> values)
{
    const exectime::RunScope run(observer);
    for (const Node &node : nodes) {
        const exectime::OpScope op(run, node.site);
        node.compute(values);
    }
}

static void profile(const char *path)
{
    exectime::Store store;
    exectime::Backend cpu;
    exectime::Profiler profiler;
    exectime::check(exectime_store_open(path, nullptr, exectime::out(store)));
    exectime::check(exectime_cpu_backend_new(nullptr, exectime::out(cpu)));
    exectime::check(exectime_profiler_new(store.get(), nullptr, exectime::out(profiler)));
    exectime_observer *observer = exectime_profiler_observer(profiler.get());

    const exectime::Tensor tensor{"float", {1, 1024}};
    std::vector<Node> nodes;
    nodes.push_back({exectime::Op("Mul", {tensor}, {tensor}, "/head/scale"), double_all, nullptr});
    nodes.push_back({exectime::Op("Sqrt", {tensor}, {tensor}, "/head/root"), take_roots, nullptr});
    for (Node &node : nodes)
        exectime::check(exectime_observer_prepare(observer, cpu.get(), node.op.get(), &node.site));

    for (int request = 0; request < 10; request++) {
        try {
            infer(observer, nodes, std::vector<float>(1024, request % 5 ? 1.0F : -1.0F));
        } catch (const std::domain_error &error) {
            std::printf("request %d: %s\n", request, error.what());
        }
    }
    exectime::check(exectime_profiler_flush(profiler.get(), 0));
    exectime::check(exectime_store_save(store.get()));
}

int main(int argc, char **argv)
{
    try {
        profile(argc > 1 ? argv[1] : "profile.db");
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
