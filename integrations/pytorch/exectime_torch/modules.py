"""Hearing of a model's calls, and of its modules'.

Hooks would change what runs: a transformer layer that has one leaves its fused path, and a copy of
the model takes them along. Module.__call__ hands over to the attribute below if it is set, and
copies and pickles leave it out.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

_DETOUR = "_compiled_call_impl"

Call = Callable[..., Any]
Around = Callable[[Call, tuple[Any, ...], dict[str, Any]], Any]

_lock = threading.Lock()
_watched: dict[int, tuple[type, Around]] = {}


def _detour(self: torch.nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
    watched = None if is_dynamo_compiling() else _watched.get(id(self))
    if watched is None:
        return self._call_impl(*arguments, **keywords)
    return watched[1](self._call_impl, arguments, keywords)


def watch_calls(model: torch.nn.Module, around: Around) -> Callable[[], None]:
    """Passes the model's calls to `around`, until the function that it returns is called.

    The detour is set on the model's class, so that DataParallel's replicas still call themselves.
    """
    kind = type(model)
    compiled = vars(model).get(_DETOUR)
    with _lock:
        if id(model) in _watched:
            raise RuntimeError("this model is being profiled already")
        _watched[id(model)] = (kind, around)
        vars(model).pop(_DETOUR, None)
        if compiled:
            vars(model)[_DETOUR] = lambda *given, **named: around(compiled, given, named)
        type.__setattr__(kind, _DETOUR, _detour)

    def stop() -> None:
        with _lock:
            del _watched[id(model)]
            if compiled:
                vars(model)[_DETOUR] = compiled
            if all(other is not kind for other, _ in _watched.values()):
                type.__delattr__(kind, _DETOUR)

    return stop


def _is_opaque(module: torch.nn.Module) -> bool:
    """What is inside it is compiled, or runs as replicas, and must be left as it is."""
    return (
        vars(module).get(_DETOUR) is not None
        or type(module).__name__ == "OptimizedModule"
        or isinstance(module, (torch.nn.DataParallel, torch.jit.ScriptModule))
    )


def _descendants(
    module: torch.nn.Module, prefix: str, seen: set[int]
) -> Iterator[tuple[str, torch.nn.Module]]:
    for name, child in () if _is_opaque(module) else module.named_children():
        if id(child) not in seen:
            seen.add(id(child))
            yield prefix + name, child
            yield from _descendants(child, f"{prefix}{name}.", seen)


def _labelled(call: Call, label: object, thread: Any) -> Call:
    def labelled(*arguments: Any, **keywords: Any) -> Any:
        if is_dynamo_compiling():
            return call(*arguments, **keywords)
        cell = thread.label
        outer, cell.value = cell.value, label
        try:
            return call(*arguments, **keywords)
        finally:
            cell.value = outer

    return labelled


class Labels:
    """During `call`, `thread.label.value` is the path of the module, or the model's name."""

    def __init__(
        self,
        model: torch.nn.Module,
        make_label: Callable[[str], object],
        thread: Any,
    ) -> None:
        self._users = 0
        self._thread = thread
        self._outermost = make_label(type(getattr(model, "_orig_mod", model)).__name__)
        self._detours = []
        for path, module in _descendants(model, "", {id(model)}):
            if id(module) in _watched:
                continue
            own = vars(module).get(_DETOUR)
            call = own or module._call_impl
            self._detours.append((vars(module), own, _labelled(call, make_label(path), thread)))

    def call(self, call: Call, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._install()
        try:
            return _labelled(call, self._outermost, self._thread)(*arguments, **keywords)
        finally:
            self._remove()

    def _install(self) -> None:
        with _lock:
            self._users += 1
            for attributes, own, detour in self._detours:
                if attributes.get(_DETOUR) is own:
                    attributes[_DETOUR] = detour

    def _remove(self) -> None:
        with _lock:
            self._users -= 1
            for attributes, own, detour in () if self._users else self._detours:
                if attributes.get(_DETOUR) is detour:
                    attributes[_DETOUR] = own

    def close(self) -> None:
        """Until now the attribute stays, as None: removing it each time would slow Python down."""
        with _lock:
            for attributes, own, detour in self._detours:
                if not own and attributes.get(_DETOUR) in (None, detour):
                    attributes.pop(_DETOUR, None)


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
