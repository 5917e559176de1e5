"""A model's layers, and what tells it from other models."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import torch

_MAX_LABEL_BYTES = 1024


class Layer(NamedTuple):
    path: str  # empty for the model itself, whose label is the name of its class
    label: str
    kind: str
    module: torch.nn.Module


def _fit(text: str) -> str:
    return text.encode(errors="replace")[:_MAX_LABEL_BYTES].decode(errors="ignore")


def find_layers(
    module: torch.nn.Module, path: str = "", outer: tuple[int, ...] = ()
) -> Iterator[Layer]:
    """A shared module comes once for each of its places."""
    kind = _fit(type(module._modules.get("_orig_mod", module)).__name__)
    yield Layer(_fit(path), _fit(path) or kind, kind, module)
    outer += (id(module),)
    for name, child in module._modules.items():
        if child is not None and id(child) not in outer:
            inner = path if name == "_orig_mod" else f"{path}.{name}".removeprefix(".")
            yield from find_layers(child, inner, outer)


def tensors_of(model: torch.nn.Module) -> Iterator[torch.Tensor]:
    tensors = itertools.chain(model.parameters(), model.buffers())
    return (tensor for tensor in tensors if not torch.nn.parameter.is_lazy(tensor))


def identity(layers: list[Layer]) -> str:
    """A hash of the modules and of their weights' shapes, which training leaves as it is."""
    digest = hashlib.sha256()
    for path, _, _, module in layers:
        weights = [
            (weight.dtype, tuple(weight.shape))
            for weight in module._parameters.values()
            if weight is not None and not torch.nn.parameter.is_lazy(weight)
        ]
        # PyTorch's own modules show their strides and the like there, and others perhaps anything.
        is_standard = type(module).__module__.startswith(("torch.nn.", "torch.ao."))
        settings = module.extra_repr().partition("scale=")[0] if is_standard else ""
        digest.update(repr((path, type(module).__qualname__, weights, settings)).encode())
    return digest.hexdigest()
