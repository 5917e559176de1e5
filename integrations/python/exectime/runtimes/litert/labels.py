"""A node has no name in a .tflite file, so its label comes from the names of its tensors.

Such a name lists all the ops that were fused to make the tensor, with ";" between them, and often
others that only shared a constant with them.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .flatbuffer import Subgraph

# litert-torch writes each module as "package.Class_attribute", and the outermost with no attribute.
_TORCH_PATH = re.compile(r"\w+\.[\w.<>]+(/\w+\.[^/]+)*")
_TORCH_MODULE = re.compile(r".*\.(_*[^_]*)_?(.*)")
# What PyTorch's class or TensorFlow's op is called, for the nodes that have weights.
_MAKERS = {
    "CONV_2D": r"Conv(?!ert)",
    "CONV_3D": r"Conv(?!ert)",
    "DEPTHWISE_CONV_2D": r"Conv\dd|(?i:depthwise)",
    "TRANSPOSE_CONV": r"Conv(?!ert)|conv2d_transpose",
    "FULLY_CONNECTED": r"Linear|MatMul|Conv(?!ert)",
}


class _Origin(NamedTuple):
    scope: str  # the module
    maker: str  # its class, or the op in it
    label: str


def _origins(name: str) -> list[_Origin]:
    found = []
    for part in name.split(";"):
        if ";" in name and _TORCH_PATH.fullmatch(part):
            modules = [_TORCH_MODULE.findall(module)[0] for module in part.split("/")]
            scope = "".join(f"{attribute}." for _, attribute in modules[1:])
            found.append(_Origin(scope, modules[-1][0], scope[:-1]))
        elif part and not part.isdecimal():
            scope, slash, maker = part.rpartition("/")
            found.append(_Origin(scope + slash, maker, part))
    return found


def _of_weighted(maker: str, own: list[_Origin], weights: list[_Origin]) -> list[_Origin]:
    """The likeliest first. A graph's output has lost its first name, but the weights have not."""
    own, weights = (
        [origin for origin in origins if origin.scope and re.match(maker, origin.maker)]
        for origins in (own, weights)
    )
    scopes = {origin.scope for origin in weights}
    return [origin for origin in own if origin.scope in scopes] or own or weights


def find_label(graph: Subgraph, index: int) -> str:
    node = graph.nodes[index]
    own = _origins(graph.values[node.outputs[0]].name) if node.outputs else []
    # A residual sum is fused with the activation after it, and belongs to the module around that.
    around = [origin for origin in own if origin.scope and own[0].scope.startswith(origin.scope)]
    found = sorted(around, key=lambda origin: len(origin.scope)) + own
    if node.kind in _MAKERS and (weights := graph.values[node.inputs[1]]).constant:
        found = _of_weighted(_MAKERS[node.kind], own, _origins(weights.name)) + found
    return (found[0].label if found else "") or f"{node.kind}_{index}"
