// What is used of Python's C API, whose headers are often not installed. All of it is the same from
// Python 3.10 on.
#ifndef EXECTIME_TORCH_PYTHON_HPP
#define EXECTIME_TORCH_PYTHON_HPP

#include <sys/types.h>

namespace python
{

struct Object;

// The second and third are a tuple and a dictionary or null.
using Function = Object *(*)(Object *self, Object *arguments, Object *keywords);

struct MethodDefinition {
    const char *name;
    Function call;
    int flags = 3; // METH_VARARGS | METH_KEYWORDS
    const char *doc = nullptr;
};

struct TypeSlot {
    int slot;
    void *function;
};
constexpr int call_slot = 50, descriptor_get_slot = 54, descriptor_set_slot = 55;

struct TypeSpec {
    const char *name;
    int size, item_size;
    unsigned flags;
    TypeSlot *slots;
};

extern "C" {
extern Object _Py_NoneStruct;
void Py_IncRef(Object *object);
void Py_DecRef(Object *object);
Object *PyCapsule_New(void *pointer, const char *name, void (*destroy)(Object *capsule));
void *PyCapsule_GetPointer(Object *capsule, const char *name);
Object *PyCFunction_NewEx(MethodDefinition *definition, Object *self, Object *module);
int PyDict_DelItem(Object *dictionary, Object *key);
Object *PyDict_GetItem(Object *dictionary, Object *key);
int PyDict_SetItem(Object *dictionary, Object *key, Object *value);
void PyErr_Fetch(Object **type, Object **value, Object **traceback);
void PyErr_Restore(Object *type, Object *value, Object *traceback);
void *PyLong_AsVoidPtr(Object *number);
Object *PyLong_FromVoidPtr(void *pointer);
Object *PyObject_Call(Object *callable, Object *arguments, Object *keywords);
Object *PyObject_CallFunctionObjArgs(Object *callable, ...);
Object *PyObject_GenericGetDict(Object *object, void *unused);
Object *PyObject_GetAttr(Object *object, Object *name);
Object *PyTuple_GetItem(Object *tuple, ssize_t index);
Object *PyTuple_Pack(ssize_t count, ...);
ssize_t PyTuple_Size(Object *tuple);
Object *PyType_FromSpec(TypeSpec *spec);
void *PyType_GetSlot(Object *type, int slot);
const char *PyUnicode_AsUTF8AndSize(Object *text, ssize_t *size);
Object *PyUnicode_InternFromString(const char *text);
}

inline Object *const none = &_Py_NoneStruct;

inline Object *new_reference(Object *object)
{
    Py_IncRef(object);
    return object;
}

} // namespace python

#endif
