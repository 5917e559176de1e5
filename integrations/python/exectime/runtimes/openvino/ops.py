"""The ops of a compiled model, with their shapes, work and labels."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...op import Op, Tensor
from ..describing import MAX_IMAGE_CHANNELS, describe, setting
from .labels import label_compiled, label_originals

_ONNX_TYPES = {
    "f32": "float",
    "f64": "double",
    "f16": "float16",
    "bf16": "bfloat16",
    "boolean": "bool",
    "f8e4m3": "float8e4m3fn",
    "f8e5m2": "float8e5m2",
    "f4e2m1": "float4e2m1",
    **{f"i{bits}": f"int{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
}
# The ops of a model that are made of multiply-adds, each with its layerType.
_PRODUCTS = {
    "MatMul": "MatMul",
    "Convolution": "Convolution",
    "GroupConvolution": "Convolution",
    "ScaledDotProductAttention": "ScaledDotProductAttention",
    "Einsum": "Subgraph",
}
_SETTINGS = {"dilations": "dilations", "kernel": "kernel_shape", "strides": "strides"}
_MAX_FUSED_KINDS = 16


def _note(node: Any, key: str) -> str:
    return str(node.get_rt_info()[key].astype(str))


def _tensors(ports: Iterable[Any]) -> list[Tensor]:
    """An absent input, such as a bias, has no type."""
    typed = ((port.get_element_type().get_type_name(), port) for port in ports)
    return [Tensor(_ONNX_TYPES.get(t, t), tuple(p.get_shape())) for t, p in typed if t != "dynamic"]


def _is_static(node: Any) -> bool:
    return all(port.get_partial_shape().is_static for port in (*node.inputs(), *node.outputs()))


def _shape_words(kind: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Iterator[str]:
    if kind == "MatMul" and min(len(tensor.dims) for tensor in inputs[:2]) > 1:
        # The compiler folds transposes in, so the model's attribute may no longer hold.
        yield "transA=1" if inputs[0].dims[-2] != outputs[0].dims[-2] else ""
    if kind == "Convolution":
        rank, filters = len(inputs[0].dims), inputs[1].dims
        kernel = setting("kernel_shape", filters[2 - rank :])
        if len(filters) > rank:
            yield "depthwise" if filters[2] == 1 else "grouped"
        elif not kernel:
            yield "pointwise"
        elif filters[1] <= MAX_IMAGE_CHANNELS:
            yield "few-channels"
        yield kernel


def _describe_node(kind: str, node: Any, words: Iterable[str] = (), label: str = "") -> Op:
    if not _is_static(node):  # its shapes depend on values
        return Op(kind, label=label)
    inputs, outputs = _tensors(node.inputs()), _tensors(node.outputs())
    variant = " ".join(filter(None, [*_shape_words(kind, inputs, outputs), *words]))
    return describe(kind, inputs, outputs, variant, label)


def _origin_words(kind: str, originals: Sequence[Any]) -> Iterator[str]:
    if kind in ("Convolution", "Deconvolution", "Pooling") and originals:
        attributes = originals[0].get_attributes()
        yield from (setting(word, attributes.get(key, ())) for key, word in _SETTINGS.items())
    kinds = list(dict.fromkeys(node.get_type_name() for node in originals))[:_MAX_FUSED_KINDS]
    if len(kinds) > 1 or (kinds and kind in ("Subgraph", "Eltwise", "Math", "Reduce", "Pooling")):
        yield f"ops={','.join(kinds)}"


def _describe_compiled(node: Any, originals: Sequence[Any], label: str) -> Op:
    kind = _note(node, "layerType")
    op = _describe_node(kind, node, _origin_words(kind, originals), label)
    products = [found for found in originals if found.get_type_name() in _PRODUCTS]
    if op.inputs and products and (len(products) > 1 or not op.work):
        works = [_describe_node(_PRODUCTS[p.get_type_name()], p).work for p in products]
        return dataclasses.replace(op, work=sum(works) if all(works) else 0)
    if op.inputs and kind == "Subgraph" and originals:  # it has no product, so it is elementwise
        return dataclasses.replace(op, work=_describe_node("Eltwise", node).work)
    return op


def find_ops(
    model: Any, compiled: Any, counted: Collection[str], layers: Mapping[str, str]
) -> dict[str, Op]:
    """By name, in order. Those that are not `counted` ran once, to prepare the weights. `layers`
    has the layers that write an ONNX model's values."""
    in_model = [node for node in model.get_ordered_ops() if node.get_type_name() != "Constant"]
    by_name = {node.friendly_name: node for node in in_model}
    runtime_model = compiled.get_runtime_model()
    nodes = [
        node
        for node in runtime_model.get_ordered_ops()
        if node.friendly_name in counted
        and _note(node, "layerType") not in ("Input", "Output", "Const")
    ]
    origins = [list(dict.fromkeys(_note(n, "originalLayersNames").split(","))) for n in nodes]
    labels = label_compiled(nodes, origins, label_originals(in_model, layers))
    return {
        node.friendly_name: _describe_compiled(
            node, [by_name[name] for name in names if name in by_name], label
        )
        for node, names, label in zip(nodes, origins, labels, strict=True)
    }
