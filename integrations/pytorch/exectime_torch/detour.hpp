// The method that a module's call passes through. Written in Python, it costs more than timing the
// module's ops. It reads as None outside timed runs, so that those do not pay for it.
#ifndef EXECTIME_TORCH_DETOUR_HPP
#define EXECTIME_TORCH_DETOUR_HPP

#include <sys/types.h>

// Python's headers are often not installed. These are the same from Python 3.10 on.
namespace python
{

struct Object;

struct MethodDefinition {
    const char *name;
    Object *(*call)(Object *unused, Object *const *arguments, ssize_t count, Object *keywords);
    int flags;
    const char *doc;
};
constexpr int fast_call_with_keywords = 0x82;

struct TypeSlot {
    int slot;
    Object *(*function)(Object *descriptor, Object *instance, Object *type);
};
constexpr int descriptor_get = 54;

struct TypeSpec {
    const char *name;
    int size, item_size;
    unsigned flags;
    TypeSlot *slots;
};

extern "C" {
extern Object _Py_NoneStruct;
void Py_IncRef(Object *object);
Object *PyCFunction_NewEx(MethodDefinition *definition, Object *self, Object *module);
Object *PyMethod_New(Object *function, Object *instance);
Object *PyObject_CallNoArgs(Object *callable);
Object *PyObject_VectorcallMethod(Object *name, Object *const *arguments, size_t count,
                                  Object *keywords);
Object *PyType_FromSpec(TypeSpec *spec);
Object *PyUnicode_InternFromString(const char *text);
}

// The first argument is the module.
template <auto enter, auto leave>
Object *call_module(Object *name, Object *const *arguments, ssize_t count, Object *keywords)
{
    auto outer = enter(arguments[0]);
    Object *result = PyObject_VectorcallMethod(name, arguments, size_t(count), keywords);
    leave(outer);
    return result;
}

template <auto is_timed, auto enter, auto leave> Object *make_detour()
{
    static MethodDefinition definition = {"detour", call_module<enter, leave>,
                                          fast_call_with_keywords, nullptr};
    static Object *name = PyUnicode_InternFromString("_call_impl");
    static Object *function = name ? PyCFunction_NewEx(&definition, name, nullptr) : nullptr;
    auto get = [](Object *, Object *module, Object *) {
        if (module && is_timed())
            return PyMethod_New(function, module);
        Py_IncRef(&_Py_NoneStruct);
        return &_Py_NoneStruct;
    };
    static TypeSlot slots[] = {{descriptor_get, get}, {}};
    static TypeSpec spec = {"exectime.torch.Detour", 0, 0, 0, slots};
    static Object *type = function ? PyType_FromSpec(&spec) : nullptr;
    return type ? PyObject_CallNoArgs(type) : nullptr;
}

} // namespace python

#endif
