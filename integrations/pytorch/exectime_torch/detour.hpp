// The method that a module's call passes through. Written in Python, it costs more than timing the
// module's ops.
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

extern "C" {
Object *PyCFunction_NewEx(MethodDefinition *definition, Object *self, Object *module);
Object *PyInstanceMethod_New(Object *function);
Object *PyObject_VectorcallMethod(Object *name, Object *const *arguments, size_t count,
                                  Object *keywords);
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

template <auto enter, auto leave> Object *make_detour()
{
    static MethodDefinition definition = {"detour", call_module<enter, leave>,
                                          fast_call_with_keywords, nullptr};
    static Object *name = PyUnicode_InternFromString("_call_impl");
    static Object *function = name ? PyCFunction_NewEx(&definition, name, nullptr) : nullptr;
    return function ? PyInstanceMethod_New(function) : nullptr;
}

} // namespace python

#endif
