"""Stores: exectime/store.h, estimate.h, import.h and analysis.h."""

from __future__ import annotations

import contextlib
import html
import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import (
    POINTER,
    addressof,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from . import _native
from ._native import (
    Basis,
    Bool,
    Callbacks,
    Count,
    MaybeText,
    Ns,
    StrPath,
    Text,
    Texts,
    constructor,
    fallible,
    struct,
)
from .op import Op, write_op

Row = dict[str, Any]
By = Literal["entry", "op", "workload", "layer", "block", "kernel"]
Format = Literal["table", "json", "csv", "folded", "prometheus"]
_VERDICTS = {
    0: "pass",
    1: "regression",
    2: "nothing in common",
    3: "too few samples",
    5: "too noisy",
}


class Estimate(TypedDict):
    """Where the basis is "unknown" or "unsupported", the numbers are 0."""

    basis: Basis
    ns: Ns
    low_ns: Ns
    high_ns: Ns
    mean_host_ns: Ns
    cost_ns: Ns
    samples: Count
    drifted: Bool
    recent_ns: Ns


class Imported(TypedDict):
    """`skipped` says how the store held the file already, or is None if it was added.
    `added_setting`, such as "threads=4", is one that the profile showed: it joined the device.
    `renamed` is the workload's name if another model has the one that was asked for. `joined` is
    the profile to which this file added its latency or its shapes."""

    path: Text
    skipped: MaybeText
    entries: Count
    samples: Count
    added_setting: MaybeText
    runs: Count
    warmup_runs: Count
    warmup_samples: Count
    renamed: MaybeText
    joined: MaybeText


read_estimate = _native.reader("exectime_estimate", Estimate)
_read_imported = _native.reader("exectime_import_result", Imported)
_options = struct("exectime_store_options", read_only=c_bool, lock_timeout_ns=c_int64)
_selection = struct("exectime_selection", workload=c_char_p, settings=Texts, setting_count=c_size_t)
_import_options = struct(
    "exectime_import_options",
    model=c_char_p,
    backend=c_char_p,
    device=c_char_p,
    again=c_bool,
    warmup_runs=c_uint64,
    user=c_void_p,
    progress=c_void_p,
    warn=c_void_p,
    report=c_void_p,
    without_latency=c_bool,
    workload=c_char_p,
    settings=Texts,
    setting_count=c_size_t,
    model_identity=c_char_p,
)
_list_options = struct(
    "exectime_list_options",
    format=c_char_p,
    by=c_char_p,
    workload=c_char_p,
    backend=c_char_p,
    op=c_char_p,
    depth=c_size_t,
    top=c_size_t,
    colour=c_bool,
    user=c_void_p,
    warn=c_void_p,
    fold=c_bool,
    unfold=c_bool,
)
_diff_options = struct(
    "exectime_diff_options",
    format=c_char_p,
    workload=c_char_p,
    threshold_percent=POINTER(c_double),
    colour=c_bool,
    user=c_void_p,
    warn=c_void_p,
)
_explain_options = struct(
    "exectime_explain_options", format=c_char_p, workload=c_char_p, top=c_size_t, colour=c_bool
)
_side_options = struct(
    "exectime_side_by_side_options",
    format=c_char_p,
    old_workload=c_char_p,
    new_workload=c_char_p,
    old_title=c_char_p,
    new_title=c_char_p,
    top=c_size_t,
    colour=c_bool,
)
_report_options = struct(
    "exectime_report_options",
    name=c_char_p,
    workload=c_char_p,
    baseline=c_void_p,
    baseline_name=c_char_p,
    threshold_percent=POINTER(c_double),
)

_open = constructor("store_open", "store_free", c_char_p, c_void_p)
_select = constructor("store_select", "store_free", c_void_p, c_void_p)
_save = fallible("store_save", c_void_p)
_check_writable = fallible("store_check_writable", c_void_p)
_add = fallible("store_record", c_void_p, c_char_p, c_void_p, c_int64)
_add_transfer = fallible(
    "store_record_transfer", c_void_p, c_char_p, c_char_p, c_uint64, c_bool, c_int64
)
_add_run = fallible("store_record_run", c_void_p, c_char_p, Texts, c_size_t, c_int64)
_mark_unsupported = fallible("store_mark_unsupported", c_void_p, c_char_p, c_void_p)
_forget = fallible("store_forget", c_void_p, c_char_p, c_char_p, c_void_p)
_forget_workload = fallible("store_forget_workload", c_void_p, c_char_p, c_void_p)
_expect = fallible("store_expect", c_void_p, c_char_p, c_void_p, c_void_p)
_guess = fallible("store_guess", c_void_p, c_char_p, c_void_p, c_void_p)
_expect_transfer = fallible(
    "store_expect_transfer", c_void_p, c_char_p, c_char_p, c_uint64, c_bool, c_void_p
)
_import = fallible("store_import", c_void_p, Texts, c_size_t, c_void_p)
_list = fallible("store_list", c_void_p, c_void_p, c_void_p, c_void_p)
_diff = fallible("store_diff", c_void_p, c_void_p, c_void_p, c_void_p, c_void_p)
_explain = fallible("store_explain", c_void_p, c_void_p, c_void_p, c_void_p)
_side = fallible("store_side_by_side", c_void_p, c_void_p, c_void_p, c_void_p)
_report = fallible("store_report", c_void_p, c_void_p, c_void_p)
_save_report = fallible("store_save_report", c_void_p, c_void_p, c_char_p)


def _ask(ask: Callable[..., None], *question: object) -> Estimate:
    answer = _native.empty("exectime_estimate")
    ask(*question, byref(answer))
    return read_estimate(addressof(answer))


def warn(text: object) -> None:
    """A warning that does not become an exception, whatever the program's filters say."""
    with contextlib.suppress(Exception):
        warnings.warn(f"exectime: {text}", stacklevel=2)


@contextlib.contextmanager
def yielding_to(raised: object) -> Iterator[None]:
    """For `__exit__`: an Error is only a warning if it would hide the program's own exception."""
    try:
        yield
    except _native.Error as error:
        if not raised:
            raise
        warn(error)


class Store(_native.Resource):
    """Execution times, in a file or, with no path, in memory. Any thread may call it.

    A `with` block saves what is new, however it ends. A backend is "id" or "id@device".
    """

    def __init__(
        self, path: StrPath | None = None, *, read_only: bool = False, lock_timeout_ns: int = 0
    ) -> None:
        self._pointer = _open(
            path, byref(_options(read_only=read_only, lock_timeout_ns=lock_timeout_ns))
        )
        self._name = os.path.basename(path) if path else None
        self._saves = path is not None and not read_only

    def __exit__(self, raised: object = None, *_: object) -> None:
        if self._pointer is not None:
            with yielding_to(raised):
                self.save_changes()
                self.close()

    def share(self) -> Store:
        """Another handle on this store, which stays open when this one is closed."""
        other = object.__new__(Store)
        vars(other).update(vars(self), _pointer=self.native)
        return other

    def save_changes(self) -> None:
        """As `save`, but does nothing for a store that is in memory or was opened read-only."""
        if self._saves:
            self.save()

    def check_writable(self) -> None:
        """Raises before long work, if `save_changes` could not keep its results."""
        if self._saves:
            _check_writable(self.native)

    def save(self) -> None:
        """Adds to the file what is new, and keeps what other writers have put there."""
        _save(self.native)

    def add(self, backend: str, op: Op, ns: int) -> None:
        """One sample that you timed yourself."""
        _add(self.native, backend, write_op(op), ns)

    def add_transfer(
        self, source: str, to: str, size: int, ns: int, *, quantized: bool = False
    ) -> None:
        """`size` is bytes in plus bytes out."""
        _add_transfer(self.native, source, to, size, quantized, ns)

    def add_run(self, workload: str | None, backends: Sequence[str], ns: int) -> None:
        """The latency of one run of a workload on these backends."""
        given = _native.texts(backends)
        _add_run(self.native, workload, given, len(given), ns)

    def mark_unsupported(self, backend: str, op: Op) -> None:
        _mark_unsupported(self.native, backend, write_op(op))

    def forget(self, backend: str | None = None, op: str | None = None) -> int:
        """Drops the entries that match, and returns how many went."""
        count = c_size_t()
        _forget(self.native, backend, op, byref(count))
        return count.value

    def forget_workload(self, workload: str) -> int:
        count = c_size_t()
        _forget_workload(self.native, workload, byref(count))
        return count.value

    def select(
        self, workload: str | None = None, settings: Mapping[str, object] | None = None
    ) -> Store:
        """A copy in memory, with only one workload, or the devices that have these settings."""
        given = _native.pairs(settings)
        part = Store()
        part._pointer = _select(
            self.native,
            byref(_selection(workload=workload, settings=given, setting_count=len(given))),
        )
        part._name = self._name
        return part

    def expect(self, backend: str, op: Op, *, guess: bool = False) -> Estimate:
        """With `guess`, an op that never ran there is guessed from the device's other ops."""
        return _ask(_guess if guess else _expect, self.native, backend, write_op(op))

    def expect_transfer(
        self, source: str, to: str, size: int, *, quantized: bool = False
    ) -> Estimate:
        return _ask(_expect_transfer, self.native, source, to, size, quantized)

    def import_files(
        self,
        *paths: StrPath,
        model: StrPath | None = None,
        model_identity: str | None = None,
        backend: str | None = None,
        device: str | None = None,
        workload: str | None = None,
        settings: Mapping[str, object] | None = None,
        warmup_runs: int | None = None,
        again: bool = False,
        without_latency: bool = False,
        progress: Callable[[str, int, int], object] | None = None,
        warn: Callable[[str], object] = warnings.warn,
    ) -> list[Imported]:
        """As `exectime import`: adds all of the profiles or stores, or none, and saves.
        `progress` gets a path, the bytes read and the file's size. Ctrl-C, or an exception in a
        callback, cannot stop an import: it is raised once the import has ended."""
        results: list[Imported] = []
        given = _native.pairs(settings)
        with Callbacks() as callbacks:
            options = _import_options(
                model=model,
                model_identity=model_identity,
                backend=backend,
                device=device,
                again=again,
                warmup_runs=_native.warmup_count(warmup_runs),
                progress=callbacks.wrap(progress, c_char_p, c_uint64, c_uint64),
                warn=callbacks.wrap(warn, c_char_p),
                report=callbacks.wrap(
                    lambda result: results.append(_read_imported(result)), c_void_p
                ),
                workload=workload,
                settings=given,
                setting_count=len(given),
                without_latency=without_latency,
            )
            _import(self.native, _native.texts(paths), len(paths), byref(options))
        return results

    def dump(
        self,
        by: By | None = None,
        format: Format = "table",
        *,
        workload: str | None = None,
        backend: str | None = None,
        op: str | None = None,
        depth: int = 0,
        top: int = 0,
        fold: bool | None = None,
    ) -> str:
        """The text that `exectime dump` prints. `fold` makes one row of repeated layers: by
        default, only in a table."""
        options = _list_options(
            format=format,
            by=by,
            workload=workload,
            backend=backend,
            op=op,
            depth=depth,
            top=top,
            fold=fold,
            unfold=fold is False,
        )
        return _native.written(lambda stream: _list(self.native, byref(options), stream, None))

    def _rows(self, by: By, **choice: Any) -> list[Row]:
        return list(json.loads(self.dump(by, "json", **choice)))

    def entries(self, backend: str | None = None, op: str | None = None) -> list[Row]:
        """This and the next four give the rows of exectime-dump's JSON, as pandas takes them."""
        return self._rows("entry", backend=backend, op=op)

    def ops(self, backend: str | None = None) -> list[Row]:
        return self._rows("op", backend=backend)

    def workloads(self) -> list[Row]:
        return self._rows("workload")

    def layers(
        self, workload: str | None = None, depth: int = 0, *, fold: bool = False
    ) -> list[Row]:
        return self._rows("layer", workload=workload, depth=depth, fold=fold)

    def blocks(self, workload: str | None = None, *, fold: bool = False) -> list[Row]:
        return self._rows("block", workload=workload, fold=fold)

    def explain(self, workload: str | None = None, top: int = 0) -> list[Row]:
        """What makes workloads slow and what to try: the JSON of `exectime explain`."""
        options = byref(_explain_options(format="json", workload=workload, top=top))
        text = _native.written(lambda stream: _explain(self.native, options, stream, None))
        return list(json.loads(text))

    def side_by_side(
        self, new: Store, old_workload: str | None = None, new_workload: str | None = None
    ) -> Row:
        """The time of each block here and in `new`. Name a workload where a store has several."""
        text = write_side_by_side(
            self, new, format="json", old_workload=old_workload, new_workload=new_workload
        )
        return dict(json.loads(text))

    def report(
        self,
        path: StrPath | None = None,
        *,
        workload: str | None = None,
        baseline: Store | None = None,
        threshold_percent: float | None = None,
    ) -> Report:
        """The page of `exectime report`, also saved if there is a path."""
        earlier = baseline.native if baseline else None
        options = _report_options(
            name=self._name,
            workload=workload,
            baseline=earlier,
            baseline_name=baseline and baseline._name,
            threshold_percent=threshold_percent,
        )
        if path is not None:
            _save_report(self.native, byref(options), path)
        return Report(_native.written(lambda stream: _report(self.native, byref(options), stream)))


def write_side_by_side(old: Store, new: Store, **options: object) -> str:
    """The options are the fields of an exectime_side_by_side_options."""
    given = byref(_side_options(**options))
    return _native.written(lambda stream: _side(old.native, new.native, given, stream))


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page, which a notebook shows."""

    html: str

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


@dataclass(frozen=True, repr=False)
class Diff:
    """`verdict` is "pass", "regression", "nothing in common", "too few samples" or "too noisy".
    `details` is the JSON of `exectime diff`, and `text` its table."""

    verdict: str
    details: dict[str, Any]
    text: str

    def __repr__(self) -> str:
        return self.text


def diff(
    old: Store, new: Store, *, workload: str | None = None, threshold_percent: float | None = None
) -> Diff:
    """What got slower or faster."""
    verdict = c_int()

    def write(format: Format) -> str:
        options = byref(
            _diff_options(format=format, workload=workload, threshold_percent=threshold_percent)
        )
        return _native.written(
            lambda stream: _diff(old.native, new.native, options, stream, byref(verdict))
        )

    details, text = json.loads(write("json")), write("table")
    return Diff(_VERDICTS[verdict.value], details, text)
