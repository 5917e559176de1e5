"""The layers of a model's ops, before and after OpenVINO has fused them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# As OpenVINO's converter names PyTorch's ops: "__module.layer1.0.conv1/aten::conv2d/Convolution".
_TORCH_NAME = re.compile(r"(?:__module\.([^/]+)/)?(?:aten|prim|ov_ext)::[^/]+/([^/]+)")
_MADE_UP_NAME = re.compile(r"[A-Z][A-Za-z0-9]*_\d+")


def consumers(node: Any) -> Iterator[Any]:
    for output in node.outputs():
        # In a fixed order, since OpenVINO gives a set.
        nodes = (target.get_node() for target in output.get_target_inputs())
        yield from sorted(nodes, key=lambda found: str(found.friendly_name))


def _own_label(node: Any, by_value: Mapping[str, str]) -> str | None:
    values = sorted(name for output in node.outputs() for name in output.get_names())
    if by_value:
        return next((by_value[name] for name in values if name in by_value), None)
    name: str = node.friendly_name
    if found := _TORCH_NAME.fullmatch(name):
        return found[1] or found[2]
    is_helper = name.endswith("/WithoutBiases") or _MADE_UP_NAME.fullmatch(name)
    return None if is_helper and not values else name


def label_originals(nodes: Sequence[Any], by_value: Mapping[str, str]) -> dict[str, str]:
    """By name, for a model's ops in order. `by_value` has the layers that write an ONNX model's
    values. An op that OpenVINO added as it read a node belongs to the op that it feeds."""
    labels: dict[str, str] = {}
    for node in reversed(nodes):
        fed = (labels.get(consumer.friendly_name) for consumer in consumers(node))
        label = _own_label(node, by_value) or next(filter(None, fed), None)
        if label and node.get_type_name() != "Result":
            labels[node.friendly_name] = label
    return labels


def label_compiled(
    nodes: Sequence[Any], origins: Sequence[Sequence[str]], originals: Mapping[str, str]
) -> list[str]:
    """A fused op goes by the first op in it. One that the compiler added, such as a change of
    layout, goes by the op that it feeds, or else by one that feeds it."""
    labels = {
        node.friendly_name: next(filter(None, map(originals.get, [*names, node.friendly_name])), "")
        for node, names in zip(nodes, origins, strict=True)
    }
    for node in [*reversed(nodes), *nodes]:
        if not labels[node.friendly_name]:
            feeding = (value.get_node() for value in node.input_values())
            near = (labels.get(other.friendly_name) for other in (*consumers(node), *feeding))
            labels[node.friendly_name] = next(filter(None, near), "")
    return [label or name for name, label in labels.items()]
