"""How each session was made, which ONNX Runtime forgets and a twin has to know.

Importing this wraps a few of ONNX Runtime's methods. They work as before, and note their arguments.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import operator
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import onnxruntime

Change = Callable[[Any], object]


class Origin(NamedTuple):
    path: str | None  # absolute
    stamp: object  # of that file, when the session read it
    providers: Sequence[tuple[str, Mapping[str, str]]]  # as they were asked for
    disabled_optimizers: Sequence[str]
    changes: Sequence[Change]  # what a copy of the session's options lacks
    weights: Sequence[weakref.ref[Any]]  # that those changes need


_origins: weakref.WeakKeyDictionary[Any, Origin] = weakref.WeakKeyDictionary()
_changes: weakref.WeakKeyDictionary[Any, list[Change]] = weakref.WeakKeyDictionary()
_weights: weakref.WeakKeyDictionary[Any, list[weakref.ref[Any]]] = weakref.WeakKeyDictionary()
_lent: weakref.WeakKeyDictionary[Any, list[object]] = weakref.WeakKeyDictionary()

# Any of these may have been lent to ONNX Runtime before its methods were wrapped.
_early = weakref.WeakSet(
    each for each in gc.get_referrers(onnxruntime.OrtValue) if type(each) is onnxruntime.OrtValue
)


def lent_unseen() -> list[object]:
    """What a twin must keep alive, lest it read memory that the program has freed."""
    return list(_early)


def stamp(path: str | None) -> object:
    """Differs once the file has been replaced, written or removed."""
    try:
        about = os.stat(path or "")
    except OSError:
        return None
    return about.st_dev, about.st_ino, about.st_size, about.st_mtime_ns


def find(session: Any) -> Origin | None:
    """None for a session that was made before this module was imported."""
    return _origins.get(session)


def assume(session: Any) -> Origin:
    """As far as the session itself tells."""
    path = session._model_path and os.path.abspath(session._model_path)
    options = session.get_provider_options()
    providers = [(name, options.get(name, {})) for name in session.get_providers()]
    return Origin(path, stamp(path), providers, (), (), ())


def _note_session(
    session: Any, providers: Any, provider_options: Any, disabled_optimizers: Any = None
) -> None:
    asked = [(each, {}) if isinstance(each, str) else each for each in providers or ()]
    if provider_options:
        asked = list(zip(providers, provider_options, strict=True))
    options = session._sess_options_initial or session
    _origins[session] = assume(session)._replace(
        providers=[(name, dict(values)) for name, values in asked],
        disabled_optimizers=sorted(disabled_optimizers or ()),
        changes=tuple(_changes.get(options, ())),
        weights=tuple(_weights.get(options, ())),
    )


def _note_change(method: str, options: Any, *arguments: Any, **keywords: Any) -> None:
    change = operator.methodcaller(method, *arguments, **keywords)
    _changes.setdefault(options, []).append(change)


def _note_weights(options: Any, names: Sequence[str], values: Sequence[Any]) -> None:
    """Weakly, since the program may free them once its session has its own copy."""
    names, weights = list(names), [weakref.ref(value) for value in values]
    _weights.setdefault(options, []).extend(weights)
    _changes.setdefault(options, []).append(
        lambda other: other.add_external_initializers(names, [weight() for weight in weights])
    )


def _note_loan(options: Any, *arguments: Any, **keywords: Any) -> None:
    """Options hold only a pointer to it, and a twin may run after the program has let go of it."""
    _lent.setdefault(options, []).append((arguments, keywords))


def _after(owner: type, name: str, note: Callable[..., None]) -> None:
    if not hasattr(owner, name):
        return
    method = getattr(owner, name)

    @functools.wraps(method)
    def noting(*arguments: Any, **keywords: Any) -> Any:
        result = method(*arguments, **keywords)
        with contextlib.suppress(Exception):
            note(*arguments, **keywords)
        return result

    setattr(owner, name, noting)


_after(onnxruntime.InferenceSession, "_create_inference_session", _note_session)
_after(onnxruntime.SessionOptions, "add_external_initializers", _note_weights)
_after(onnxruntime.SessionOptions, "add_initializer", _note_loan)
_after(onnxruntime.RunOptions, "add_active_adapter", _note_loan)
for _method in ("add_provider", "add_provider_for_devices", "register_custom_ops_library"):
    _after(onnxruntime.SessionOptions, _method, functools.partial(_note_change, _method))
