"""Hearing of a model's calls, and of its modules'.

Hooks would change what runs: a transformer layer that has one leaves its fused path, and a copy of
the model takes them along. Module.__call__ hands over to the attribute below if it is set. We set
it on classes, so that copies and replicas of a module still call themselves.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import torch
from torch.compiler import is_dynamo_compiling

_DETOUR = "_compiled_call_impl"
_ABSENT = object()

Call = Callable[..., Any]
Around = Callable[[Call, tuple[Any, ...], dict[str, Any]], Any]


class Labeller(Protocol):
    # A descriptor whose method does `enter`, the call and `leave` much faster, or None.
    detour: object

    def enter(self, module_id: int) -> Any: ...

    def leave(self, outer: Any, /) -> None: ...


class _Thread(threading.local):
    labeller: Labeller | None = None  # while its run is timed


this_thread = _Thread()
_lock = threading.Lock()
_models: dict[int, Around] = {}
# What each class had, and then the detours that were asked for.
_detours: dict[type, list[object]] = {}


def _labelled(module: torch.nn.Module, call: Call, /, *arguments: Any, **keywords: Any) -> Any:
    labeller = this_thread.labeller
    if labeller is None:
        return call(*arguments, **keywords)
    outer = labeller.enter(id(module))
    try:
        return call(*arguments, **keywords)
    finally:
        labeller.leave(outer)


def _watched(module: torch.nn.Module, call: Call, /, *arguments: Any, **keywords: Any) -> Any:
    if is_dynamo_compiling():
        return call(*arguments, **keywords)
    if around := _models.get(id(module)):
        return around(functools.partial(_labelled, module, call), arguments, keywords)
    return _labelled(module, call, *arguments, **keywords)


def _detour(self: torch.nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
    return _watched(self, self._call_impl, *arguments, **keywords)


def _apply_detours(kind: type) -> None:
    wanted = _detours[kind]
    chosen = _detour if _detour in wanted else wanted[-1]
    if chosen is _ABSENT:
        type.__delattr__(kind, _DETOUR)
    else:
        type.__setattr__(kind, _DETOUR, chosen)
    if len(wanted) == 1:
        del _detours[kind]


@contextlib.contextmanager
def _class_detour(kind: type, detour: object) -> Iterator[None]:
    with _lock:
        _detours.setdefault(kind, [vars(kind).get(_DETOUR, _ABSENT)]).append(detour)
        _apply_detours(kind)
    yield
    with _lock:
        _detours[kind].remove(detour)
        _apply_detours(kind)


@contextlib.contextmanager
def _compiled_detour(module: torch.nn.Module) -> Iterator[None]:
    """Module.compile sets the attribute on the module itself."""
    attributes = vars(module)
    compiled = attributes[_DETOUR]
    attributes[_DETOUR] = detour = functools.partial(_watched, module, compiled)
    yield
    if attributes.get(_DETOUR) is detour:
        attributes[_DETOUR] = compiled


def _is_opaque(module: torch.nn.Module) -> bool:
    """What is inside it is compiled, or runs as replicas."""
    return (
        vars(module).get(_DETOUR) is not None
        or type(module).__name__ == "OptimizedModule"
        or isinstance(module, (torch.nn.DataParallel, torch.jit.ScriptModule))
    )


def find_layers(model: torch.nn.Module) -> dict[int, tuple[str, torch.nn.Module]]:
    """Each module with its path, by its id. The model's own path is the name of its class."""
    layers = {id(model): (type(getattr(model, "_orig_mod", model)).__name__, model)}

    def add_children(module: torch.nn.Module, prefix: str) -> None:
        for name, child in () if _is_opaque(module) else module.named_children():
            if id(child) not in layers:
                layers[id(child)] = (prefix + name, child)
                add_children(child, f"{prefix}{name}.")

    add_children(model, "")
    return layers


def watch(model: torch.nn.Module, around: Around, fast_detour: object) -> contextlib.ExitStack:
    """Until the result is closed, the model's calls go to `around`, and its modules' calls are
    told to the thread's labeller."""
    if _models.setdefault(id(model), around) != around:
        raise RuntimeError("this model is being profiled already")
    undo = contextlib.ExitStack()
    undo.callback(_models.pop, id(model))
    kinds = set()
    for _, module in find_layers(model).values():
        if vars(module).get(_DETOUR):
            undo.enter_context(_compiled_detour(module))
        # A lazy module changes its class in its first call.
        kinds |= {type(module), getattr(module, "cls_to_become", None) or type(module)}
    # A bare Module only holds others, and all classes would inherit its detour.
    for kind in kinds - {torch.nn.Module}:
        # torch.compile meets the detour of a class that has its own __call__, and must read it.
        is_plain = kind.__call__ is torch.nn.Module.__call__ and kind is not type(model)
        undo.enter_context(
            _class_detour(kind, fast_detour if is_plain and fast_detour else _detour)
        )
    return undo


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
