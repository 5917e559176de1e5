// The key of the op that a RecordFunction shows, just as an import of a trace would make it.
#ifndef EXECTIME_TORCH_KEYS_HPP
#define EXECTIME_TORCH_KEYS_HPP

#include <ATen/core/class_type.h>
#include <ATen/core/ivalue.h>
#include <ATen/native/quantized/PackedParams.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <exectime/pytorch.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace exectime_torch
{

using Op = std::unique_ptr<exectime_op, void (*)(exectime_op *)>;

// A subclass in Python may run ops to answer. The ops on the tensors inside it have their shapes.
inline bool has_shape(const at::Tensor &tensor)
{
    return tensor.defined() && !tensor.is_nested() &&
           !tensor.unsafeGetTensorImpl()->is_python_dispatch();
}

inline const int64_t *strides_of(const at::Tensor &tensor)
{
    return tensor.layout() == at::kStrided ? tensor.strides().data() : nullptr;
}

// A trace leaves longer ones out.
inline bool is_short_list(const c10::IValue &value)
{
    return value.isList() && value.toListRef().size() <= 30;
}

// Rates and scales differ from step to step. Of fractions, only a small exponent is in a key.
inline bool is_small_half(double number)
{
    return number >= -4 && number <= 4 && 2 * number == int(2 * number);
}

inline std::string text_of(const c10::IValue &value)
{
    if (value.isInt() || value.isBool())
        return std::to_string(value.isInt() ? value.toInt() : value.toBool());
    if (value.isDouble() && is_small_half(value.toDouble())) {
        int halves = int(2 * value.toDouble());
        return (halves < 0 ? "-" : "") + std::to_string(std::abs(halves) / 2) +
               (halves % 2 ? ".5" : ".");
    }
    if (!is_short_list(value))
        return "?";
    std::string text;
    for (const c10::IValue &member : value.toListRef())
        text += text_of(member) + ",";
    return text;
}

// What a quantized op keeps its weight in, if the value is of that class.
template <class Packed> Packed *packed_in(const c10::IValue &value, std::string_view class_name)
{
    if (!value.isCustomClass() || value.toObjectRef().type()->name()->name() != class_name)
        return nullptr;
    return static_cast<Packed *>(value.toObjectRef().getSlot(0).toCapsule().get());
}

inline Op describe(const at::RecordFunction &function)
{
    at::DisableRecordFunctionGuard no_callbacks; // for the ops that unpack a weight
    std::deque<at::Tensor> weights;
    std::vector<exectime_pytorch_input> inputs;
    std::deque<std::string> texts;
    size_t position = 0;
    auto add_tensor = [&](const at::Tensor &tensor, bool is_member = false) {
        if (!has_shape(tensor))
            return;
        const char *type = texts.emplace_back(tensor.dtype().name()).c_str();
        inputs.push_back({position, is_member ? "TensorList" : type, tensor.sizes().data(),
                          strides_of(tensor), tensor.sizes().size(), is_member ? type : nullptr});
    };
    auto add_value = [&](size_t at, const c10::IValue &value) {
        const char *text = texts.emplace_back(text_of(value)).c_str();
        inputs.push_back({at, "Scalar", nullptr, nullptr, 0, text});
    };
    auto add_weight = [&](auto *packed) {
        add_tensor(weights.emplace_back(std::get<0>(packed->unpack())));
    };
    std::vector<c10::IValue> extras;
    auto add_convolution = [&](auto *packed) {
        add_weight(packed);
        extras = {packed->stride(), packed->padding(), packed->dilation(), packed->groups()};
    };
    for (const c10::IValue &value : function.inputs()) {
        if (value.isTensor() && value.toTensor().defined()) {
            add_tensor(value.toTensor());
        } else if (auto *linear =
                       packed_in<LinearPackedParamsBase>(value, "LinearPackedParamsBase")) {
            add_weight(linear);
        } else if (auto *flat =
                       packed_in<ConvPackedParamsBase<2>>(value, "Conv2dPackedParamsBase")) {
            add_convolution(flat);
        } else if (auto *deep =
                       packed_in<ConvPackedParamsBase<3>>(value, "Conv3dPackedParamsBase")) {
            add_convolution(deep);
        } else if (value.isTensorList() && is_short_list(value)) {
            for (const c10::IValue &member : value.toListRef())
                add_tensor(member.toTensor(), true);
        } else {
            add_value(position, value);
        }
        position++;
    }
    for (size_t i = 0; i < extras.size(); i++)
        add_value(EXECTIME_PYTORCH_EXTRA + i, extras[i]);
    exectime_op *op = nullptr;
    exectime_status_free(
        exectime_pytorch_op_new(function.name(), inputs.data(), inputs.size(), &op));
    if (!op)
        throw std::bad_alloc();
    return Op(op, exectime_op_free);
}

// A hash of all that makes an op's key, and of its devices. It stands in for them, since
// comparing them costs more than the rest of timing an op, and 64 bits do not collide in practice.
struct Signature {
    uint64_t hash = 0;
    bool names_gpu = false;
    bool names_other_device = false;
    bool has_tensor = false;
    bool is_real = true; // false for an op that is only being traced by a compiler

    explicit Signature(const at::RecordFunction &function)
    {
        hash = std::hash<std::string_view>()(function.name());
        // Autocast, and modes in Python, change which ops it calls.
        c10::impl::LocalDispatchKeySet modes = c10::impl::tls_local_dispatch_key_set();
        mix(int64_t(modes.included_.raw_repr()));
        mix(int64_t(modes.excluded_.raw_repr()));
        for (const c10::IValue &value : function.inputs())
            add(value);
    }

private:
    void mix(int64_t number)
    {
        hash = (hash ^ uint64_t(number)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }

    void add(char tag, int64_t number)
    {
        mix(int64_t(uint64_t(number) << 8) | tag);
    }

    int64_t note(c10::Device device)
    {
        names_gpu |= device.is_cuda();
        names_other_device |= !device.is_cuda() && !device.is_cpu() && !device.is_meta();
        return int64_t(device.type()) << 8 | uint8_t(device.index());
    }

    // Asking a subclass for its device may run Python.
    int64_t note_place(const at::Tensor &tensor)
    {
        bool is_cuda = tensor.key_set().has_backend(c10::BackendComponent::CUDABit);
        return is_cuda ? note(c10::Device(c10::kCUDA)) : 0;
    }

    void add(const at::Tensor &tensor)
    {
        // A compiler's fake tensor claims a real device, and only its storage gives it away.
        const c10::Storage &storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
        is_real &= !storage || storage.device_type() != c10::kMeta;
        has_tensor |= tensor.defined();
        if (!is_real || !has_shape(tensor))
            return add('-', is_real && tensor.defined() ? note_place(tensor) : 0);
        c10::IntArrayRef sizes = tensor.sizes();
        const int64_t *strides = strides_of(tensor);
        add(strides ? 'T' : 'S', int64_t(sizes.size()) << 24 | note(tensor.device()) << 8 |
                                     int64_t(tensor.scalar_type()));
        for (size_t axis = 0; axis < sizes.size(); axis++) {
            mix(sizes[axis]);
            mix(strides ? strides[axis] : 0);
        }
    }

    void add(const c10::IValue &value)
    {
        if (value.isTensor()) {
            add(value.toTensor());
        } else if (value.isInt() || value.isBool()) {
            add('i', value.isInt() ? value.toInt() : value.toBool());
        } else if (value.isDouble() && is_small_half(value.toDouble())) {
            add('h', int64_t(2 * value.toDouble()));
        } else if (value.isDevice()) {
            add('d', note(value.toDevice()));
        } else if (value.isCustomClass()) {
            add('o', int64_t(reinterpret_cast<uintptr_t>(
                         value.toObjectRef().getSlot(0).toCapsule().get())));
        } else if (is_short_list(value)) {
            add('l', int64_t(value.toListRef().size()));
            for (const c10::IValue &member : value.toListRef())
                add(member);
        } else {
            add('-', 0);
        }
    }
};

} // namespace exectime_torch

#endif
