// What a module's call passes through. Written in Python, it would cost more than timing the
// module's ops, torch.compile would trace it, and Ctrl-C could stop it half way.
//
// Python may end a daemon thread inside any call, by unwinding its stack. So no function that calls
// Python is noexcept, and no destructor calls it.
#ifndef EXECTIME_TORCH_DETOUR_HPP
#define EXECTIME_TORCH_DETOUR_HPP

#include "launches.hpp"
#include "python.hpp"

namespace exectime_torch
{
using namespace python;

inline Object *watched;        // for the id of each module, what its outermost calls go to
inline Object *set_eval_frame; // turns torch.compile off and on for a thread
inline Object *call_impl_name, *compiled_name;
inline Function call_class; // calls the __call__ of an object's class

// Compiled code may capture a graph in any run, and must then know its layer.
inline std::atomic<bool> always_follows{false};

inline bool follows_layers(const Thread &thread)
{
    return thread.run || always_follows.load(std::memory_order_relaxed);
}

// What Module.compile has set, as a borrowed reference.
inline Object *compiled_call_of(Object *module)
{
    Object *attributes = PyObject_GenericGetDict(module, nullptr);
    Object *found = attributes ? PyDict_GetItem(attributes, compiled_name) : nullptr;
    Py_DecRef(attributes);
    return found ? found : none;
}

inline Object *call_plainly(Object *module, Object *arguments, Object *keywords)
{
    Object *compiled = compiled_call_of(module);
    Object *call =
        compiled != none ? new_reference(compiled) : PyObject_GetAttr(module, call_impl_name);
    Object *result = call ? PyObject_Call(call, arguments, keywords) : nullptr;
    Py_DecRef(call);
    return result;
}

inline Object *call_own_method(Object *module, Object *arguments, Object *keywords)
{
    return call_class(module, arguments, keywords);
}

// Keeps the exception that is being raised.
inline void restore_eval_frame(Object *callback)
{
    Object *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_DecRef(PyObject_CallFunctionObjArgs(set_eval_frame, callback, nullptr));
    PyErr_Restore(type, value, traceback);
}

template <Function proceed>
Object *call_as_layer(Thread &thread, Object *module, Object *arguments, Object *keywords)
{
    const Layer *layer = thread.model->layer_of(module, *thread.layer);
    if (!layer)
        return proceed(module, arguments, keywords);
    size_t open_kernels = thread.kernels.size();
    Outer outer =
        thread.enter(layer, thread.run && !thread.run->model->with_ops ? layer->kind : nullptr);
    Object *result = proceed(module, arguments, keywords);
    thread.kernels.resize(std::min(open_kernels, thread.kernels.size()));
    thread.leave(outer, result);
    return result;
}

// Python calls this with the addresses of the model's and the run's shared pointers. The run's is 0
// unless it is timed.
template <Function proceed> Object *call_in_run(Object *call, Object *addresses, Object *)
{
    auto *model =
        static_cast<std::shared_ptr<Model> *>(PyLong_AsVoidPtr(PyTuple_GetItem(addresses, 0)));
    auto *run =
        static_cast<std::shared_ptr<Run> *>(PyLong_AsVoidPtr(PyTuple_GetItem(addresses, 1)));
    Object *keywords = PyTuple_GetItem(call, 2), *eval_frame = PyTuple_GetItem(call, 3);
    Thread &thread = this_thread;
    // A capture, or a backward pass that computes a layer again, has bound the thread already.
    bool stays = thread.open_run() &&
                 (thread.run->is_capture || thread.is_borrowed || (run && *run == thread.run));
    Binding before = stays ? Binding() : thread.bind({run ? *run : nullptr});
    const Layer *outer = stays ? thread.layer : std::exchange(thread.layer, &outside_model);
    thread.model = model->get();
    if (eval_frame != none)
        restore_eval_frame(eval_frame);
    Object *result =
        call_as_layer<proceed>(thread, PyTuple_GetItem(call, 0), PyTuple_GetItem(call, 1),
                               keywords == none ? nullptr : keywords);
    if (eval_frame != none)
        restore_eval_frame(none);
    thread.model = nullptr;
    thread.layer = outer;
    if (!stays)
        thread.bind(std::move(before));
    return result;
}

// Python decides which run it is. torch.compile must not see that code.
template <Function proceed>
Object *call_outermost(Object *module, Object *arguments, Object *keywords)
{
    static MethodDefinition in_run = {"call", call_in_run<proceed>};
    Object *id = PyLong_FromVoidPtr(module);
    Object *around = id ? PyDict_GetItem(watched, id) : nullptr;
    Py_DecRef(id);
    if (!around)
        return id ? proceed(module, arguments, keywords) : nullptr;
    Py_IncRef(around);
    Object *given = keywords ? keywords : none, *result = nullptr;
    Object *eval_frame = PyObject_CallFunctionObjArgs(set_eval_frame, none, nullptr);
    Object *packed = eval_frame ? PyTuple_Pack(4, module, arguments, given, eval_frame) : nullptr;
    Object *call = packed ? PyCFunction_NewEx(&in_run, packed, nullptr) : nullptr;
    if (call)
        result = PyObject_CallFunctionObjArgs(around, module, arguments, given, call, nullptr);
    if (eval_frame && eval_frame != none)
        restore_eval_frame(eval_frame);
    for (Object *held : {call, packed, eval_frame, around})
        Py_DecRef(held);
    return result;
}

template <Function proceed> Object *detour(Object *module, Object *arguments, Object *keywords)
{
    Thread &thread = this_thread;
    if (!thread.model)
        return call_outermost<proceed>(module, arguments, keywords);
    if (follows_layers(thread))
        return call_as_layer<proceed>(thread, module, arguments, keywords);
    return proceed(module, arguments, keywords);
}

// The descriptor for a class's _compiled_call_impl. Inside an untimed run it has nothing to add.
inline Object *get_call(Object *, Object *module, Object *)
{
    static MethodDefinition definition = {"detour", detour<call_plainly>};
    if (!module)
        return new_reference(none);
    const Thread &thread = this_thread;
    if (thread.model && !follows_layers(thread))
        return new_reference(compiled_call_of(module));
    return PyCFunction_NewEx(&definition, module, nullptr);
}

inline int set_call(Object *, Object *module, Object *value)
{
    Object *attributes = PyObject_GenericGetDict(module, nullptr);
    int result = !attributes ? -1
                 : value     ? PyDict_SetItem(attributes, compiled_name, value)
                             : PyDict_DelItem(attributes, compiled_name);
    Py_DecRef(attributes);
    return result;
}

// torch.compile reads through a class's own __call__, and would compile again if it found the
// descriptor there. It does not look at the slot that leads to __call__.
inline void detour_slot(Object *type, bool on)
{
    constexpr int max_words = 32;
    Function from = on ? call_class : detour<call_own_method>;
    if (PyType_GetSlot(type, call_slot) != reinterpret_cast<void *>(from))
        return;
    Function *words = reinterpret_cast<Function *>(type);
    Function *slot = std::find(words, words + max_words, from);
    if (slot != words + max_words)
        *slot = on ? detour<call_own_method> : call_class;
}

// Compiled code calls this before a kernel, with its module's path and its name, and after it with
// nothing. The name is empty for one of PyTorch's own ops.
inline Object *mark_kernel(Object *, Object *arguments, Object *)
{
    Thread &thread = this_thread;
    if (!thread.open_run()) {
        thread.kernels.clear();
    } else if (PyTuple_Size(arguments) == 2) {
        const char *path = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(arguments, 0), nullptr);
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(arguments, 1), nullptr);
        if (!path || !name)
            return nullptr;
        try {
            Model &model = *thread.run->model;
            const Layer *layer = model.layer_at(path, *thread.layer);
            const Node *node = *name            ? model.nodes.find(name)
                               : model.with_ops ? nullptr
                                                : layer->kind;
            thread.kernels.push_back(thread.enter(layer, node));
        } catch (const std::bad_alloc &) {
            thread.run->troubles |= too_long;
        }
    } else if (!thread.kernels.empty()) {
        if (thread.kernels.back().run == thread.run.get())
            thread.leave(thread.kernels.back(), true);
        thread.kernels.pop_back();
    }
    return new_reference(none);
}

// The descriptor and `mark_kernel`. `module_class` is any class with a __call__ in Python.
inline Object *make_detours(Object *modules, Object *eval_frame_setter, Object *module_class)
{
    static TypeSlot slots[] = {{descriptor_get_slot, reinterpret_cast<void *>(get_call)},
                               {descriptor_set_slot, reinterpret_cast<void *>(set_call)},
                               {}};
    static TypeSpec spec = {"exectime.torch.Detour", 0, 0, 0, slots};
    static MethodDefinition mark = {"mark_kernel", mark_kernel};
    watched = new_reference(modules);
    set_eval_frame = new_reference(eval_frame_setter);
    call_class = reinterpret_cast<Function>(PyType_GetSlot(module_class, call_slot));
    call_impl_name = PyUnicode_InternFromString("_call_impl");
    compiled_name = PyUnicode_InternFromString("_compiled_call_impl");
    Object *type = call_impl_name && compiled_name ? PyType_FromSpec(&spec) : nullptr;
    Object *descriptor = type ? PyObject_CallFunctionObjArgs(type, nullptr) : nullptr;
    Object *marker = descriptor ? PyCFunction_NewEx(&mark, nullptr, nullptr) : nullptr;
    return marker ? PyTuple_Pack(2, descriptor, marker) : nullptr;
}

} // namespace exectime_torch

#endif
