"""Hearing of the calls of a model's modules.

Hooks would change what runs: a transformer layer that has one leaves its fused path, and a copy of
the model takes them along. Module.__call__ hands over to the attribute below if it is set. We set
it on classes, so that copies and replicas of a module still call themselves.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import torch
from torch.compiler import is_dynamo_compiling

from .model import Layer

_DETOUR = "_compiled_call_impl"
_ABSENT = object()

Call = Callable[..., Any]
# Gets a module that is called outside any other, its arguments, and what makes the call.
Around = Callable[[torch.nn.Module, tuple[Any, ...], dict[str, Any] | None, Call], Any]


class Native(NamedTuple):
    """The detours of detour.hpp."""

    descriptor: Any
    detour_slot: Callable[[type, bool], None]


class Watcher(NamedTuple):
    layers: list[Layer]
    around: Around
    generating: Callable[[], contextlib.AbstractContextManager[object]]
    native: Native | None


class Labeller(Protocol):
    def enter(self, module: torch.nn.Module) -> Any: ...

    def leave(self, outer: Any, /) -> None: ...


class _Thread(threading.local):
    is_inside = False
    labeller: Labeller | None = None


_thread = _Thread()
_lock = threading.RLock()
_watchers: list[Watcher] = []
_watcher_of: dict[int, Watcher] = {}
natively_watched: dict[int, Around] = {}
_originals: dict[tuple[type, str], object] = {}
_slots: dict[type, Native] = {}


def _labelled(module: torch.nn.Module, call: Call, labeller: Labeller | None) -> Any:
    before = _thread.is_inside, _thread.labeller
    outer = labeller.enter(module) if labeller else None
    try:
        _thread.is_inside, _thread.labeller = True, labeller
        return call()
    finally:
        _thread.is_inside, _thread.labeller = before
        if labeller:
            labeller.leave(outer)


def _call_in_python(module: torch.nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
    proceed = vars(module).get(_DETOUR) or module._call_impl
    if is_dynamo_compiling():
        return proceed(*arguments, **keywords)
    call = functools.partial(_labelled, module, functools.partial(proceed, *arguments, **keywords))
    watcher = _watcher_of.get(id(module))
    if _thread.is_inside or not watcher or watcher.native:
        return call(_thread.labeller)
    return watcher.around(module, arguments, keywords, call)


class _PythonDetour:
    """For a model that is timed without the compiled callback."""

    def __get__(self, module: torch.nn.Module | None, kind: type | None = None) -> Any:
        if module is None or is_dynamo_compiling():
            return None
        watcher = _watcher_of.get(id(module))
        if watcher and not watcher.native:
            return functools.partial(_call_in_python, module)
        if watcher and watcher.native and not _has_own_call(type(module)):
            return watcher.native.descriptor.__get__(module)
        return vars(module).get(_DETOUR)

    def __set__(self, module: torch.nn.Module, compiled: Any) -> None:
        vars(module)[_DETOUR] = compiled


_python_detour = _PythonDetour()


def _has_own_call(kind: type) -> bool:
    return any("__call__" in vars(base) for base in kind.__mro__ if base is not torch.nn.Module)


def _watched_generate(kind: type) -> Call:
    original = _originals.get((kind, "generate"), vars(kind).get("generate", _ABSENT))
    inherited = (vars(base)["generate"] for base in kind.__mro__[1:] if "generate" in vars(base))
    method: Any = next(inherited) if original is _ABSENT else original

    @functools.wraps(method)
    def generate(self: torch.nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
        watcher = None if is_dynamo_compiling() else _watcher_of.get(id(self))
        with watcher.generating() if watcher else contextlib.nullcontext():
            return method.__get__(self)(*arguments, **keywords)

    return generate


def _wanted() -> tuple[dict[tuple[type, str], object], dict[type, Native]]:
    attributes: dict[tuple[type, str], object] = {}
    slots = {}
    for watcher in sorted(_watchers, key=lambda watcher: not watcher.native):
        kinds = {type(layer.module) for layer in watcher.layers}
        # A lazy module changes its class in its first call.
        kinds |= {getattr(kind, "cls_to_become", None) or kind for kind in kinds}
        # A bare Module only holds others, and all classes would inherit its detour.
        for kind in kinds - {torch.nn.Module}:
            if not watcher.native:
                attributes[kind, _DETOUR] = _python_detour
            elif _has_own_call(kind):
                slots[kind] = watcher.native
            else:
                attributes[kind, _DETOUR] = watcher.native.descriptor
            if inspect.isfunction(inspect.getattr_static(kind, "generate", None)):
                attributes[kind, "generate"] = _watched_generate(kind)
    for kind in slots:
        if any((base, _DETOUR) in attributes for base in kind.__mro__):
            attributes.setdefault((kind, _DETOUR), None)
    return attributes, slots


def _apply() -> None:
    """Brings the classes in line with the watchers, from whatever state Ctrl-C has left."""
    chosen = {id(layer.module): watcher for watcher in _watchers for layer in watcher.layers}
    chosen |= {id(watcher.layers[0].module): watcher for watcher in _watchers}
    native = {key: watcher.around for key, watcher in chosen.items() if watcher.native}
    tables: list[tuple[dict[int, Any], dict[int, Any]]]
    tables = [(_watcher_of, chosen), (natively_watched, native)]
    for table, content in tables:
        table.update(content)
        for key in table.keys() - content.keys():
            del table[key]
    attributes, slots = _wanted()
    for (kind, name), value in attributes.items():
        _originals.setdefault((kind, name), vars(kind).get(name, _ABSENT))
        type.__setattr__(kind, name, value)
    for kind, name in _originals.keys() - attributes.keys():
        if _originals[kind, name] is not _ABSENT:
            type.__setattr__(kind, name, _originals[kind, name])
        elif name in vars(kind):
            type.__delattr__(kind, name)
        del _originals[kind, name]
    _slots.update(slots)
    for kind, detours in list(_slots.items()):
        detours.detour_slot(kind, kind in slots)
        if kind not in slots:
            del _slots[kind]


def replace(old: Watcher | None, new: Watcher | None) -> None:
    """A module that several watch goes to the one whose model it is, or else to the latest."""
    with _lock:
        _watchers[:] = [other for other in _watchers if other is not old] + ([new] if new else [])
        _apply()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)
