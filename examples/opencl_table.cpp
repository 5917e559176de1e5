/* A C++ runtime that opens its OpenCL library itself and keeps a table of functions, as runtimes on
 * phones do. It links neither that library nor a loader.
 * Usage: opencl-table STORE [LIBRARY] */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <exectime/exectime.hpp>
#include <exectime/opencl.h>

#include <dlfcn.h>
#include <iostream>

namespace
{

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
struct OpenCL {
    void *library;
#define FUNCTION(name)                                                                             \
    decltype(&::name) name =                                                                       \
        reinterpret_cast<decltype(&::name)>(exectime_opencl_hook(dlsym, library, #name))
    FUNCTION(clEnqueueNDRangeKernel);
    FUNCTION(clEnqueueFillBuffer);
    FUNCTION(clFinish);
    FUNCTION(clBuildProgram);
    FUNCTION(clCreateBuffer);
    FUNCTION(clCreateCommandQueue);
    FUNCTION(clCreateContext);
    FUNCTION(clCreateKernel);
    FUNCTION(clCreateProgramWithSource);
    FUNCTION(clGetDeviceIDs);
    FUNCTION(clGetPlatformIDs);
    FUNCTION(clSetKernelArg);
};
// NOLINTEND(bugprone-macro-parentheses)

constexpr size_t elements = 1 << 18;
const char *source = "kernel void relu(global float *x) {"
                     "    x[get_global_id(0)] = fmax(x[get_global_id(0)], 0); }"
                     "kernel void tanh_(global float *x) {"
                     "    x[get_global_id(0)] = tanh(x[get_global_id(0)]); }";

struct Node {
    const char *label;
    const char *op;
    cl_kernel kernel;
    exectime_site *site;
};

struct Model {
    cl_command_queue queue;
    std::vector<Node> nodes;
};

Model load(const OpenCL &cl)
{
    cl_platform_id platform;
    cl_device_id device;
    if (cl.clGetPlatformIDs(1, &platform, nullptr) ||
        cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
        throw std::runtime_error("there is no OpenCL device");
    cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    if (cl.clBuildProgram(program, 1, &device, nullptr, nullptr, nullptr))
        throw std::runtime_error("the kernels do not compile");
    Model model;
    model.queue = cl.clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
    model.nodes = {{"body/relu", "Relu", cl.clCreateKernel(program, "relu", nullptr), nullptr},
                   {"head/tanh", "Tanh", cl.clCreateKernel(program, "tanh_", nullptr), nullptr}};
    size_t bytes = elements * sizeof(float);
    cl_mem data = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
    cl.clEnqueueFillBuffer(model.queue, data, "?", 1, 0, bytes, 0, nullptr, nullptr);
    for (const Node &node : model.nodes)
        cl.clSetKernelArg(node.kernel, 0, sizeof data, &data);
    cl.clFinish(model.queue);
    return model;
}

void infer(const OpenCL &cl, const Model &model, exectime_observer *observer)
{
    exectime::RunScope run(observer);
    for (const Node &node : model.nodes) {
        exectime::OpScope op(run, node.site);
        cl.clEnqueueNDRangeKernel(model.queue, node.kernel, 1, nullptr, &elements, nullptr, 0,
                                  nullptr, nullptr);
    }
    cl.clFinish(model.queue);
}

void profile(const OpenCL &cl, Model model, const char *path)
{
    using exectime::check;
    using exectime::out;
    exectime::Store store;
    exectime::Backend backend;
    exectime::Profiler profiler;
    check(exectime_store_open(path, nullptr, out(store)));
    check(exectime_opencl_direct_backend_new("gpu", model.queue, dlsym, cl.library, out(backend)));
    check(exectime_profiler_new(store.get(), nullptr, out(profiler)));

    exectime_observer *observer = exectime_profiler_observer(profiler.get());
    for (Node &node : model.nodes) {
        exectime::Tensor tensor{"float", {elements}};
        exectime::Op op(node.op, {tensor}, {tensor}, node.label);
        check(exectime_observer_prepare(observer, backend.get(), op.get(), &node.site));
    }

    for (int i = 0; i < 10; i++)
        infer(cl, model, observer);
    check(exectime_profiler_flush(profiler.get(), INT64_C(30000000000)));
    check(exectime_store_save(store.get()));
}

} // namespace

int main(int argc, char **argv)
{
    try {
        void *library = dlopen(argc > 2 ? argv[2] : "libOpenCL.so", RTLD_NOW);
        if (!library)
            throw std::runtime_error(dlerror());
        const OpenCL cl{library};
        profile(cl, load(cl), argc > 1 ? argv[1] : "profile.db");
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
