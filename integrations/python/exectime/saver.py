"""Saving what a live profiler measures, away from the threads that call the model."""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import os
import signal
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from .store import Store, warn

# Pauses start short, for a worker that is soon killed, and grow to the usual one.
_FIRST_PAUSE_S, _USUAL_PAUSE_S, _LONGEST_PAUSE_S = 0.01, 1.0, 10.0
_CPU_SHARE = 0.02
_OWN_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}

_savers: weakref.WeakSet[Saver] = weakref.WeakSet()
_unsaved: set[Saver] = set()  # keeps them and their owners alive until they have saved
_exiting = False


def _import_real_threads() -> Any:
    """A copy of _thread that gevent or eventlet has not patched. One of their threads would run on
    the program's own, so it would stall requests and block their signals."""
    spec = importlib.machinery.BuiltinImporter.find_spec("_thread")
    assert spec
    module = importlib.util.module_from_spec(spec)
    importlib.machinery.BuiltinImporter.exec_module(module)
    return module


_thread = _import_real_threads()
RLock: Callable[[], Any] = _thread.RLock


def _taken_lock() -> Any:
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock


def is_exiting() -> bool:
    """Whether the save that is under way is the last."""
    return _exiting


def _block_signals() -> None:
    """They stay with the program's own threads."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - _OWN_FAULTS)


class Saver:
    """Saves a store soon after each `touch`, and at exit. What fails is tried again.

    `collect` moves what its owner holds into `store`. It is called before each save, on any thread
    but never on two at once. `forked` is called in a new child, to drop what is the parent's.
    """

    def __init__(
        self,
        store: Store,
        collect: Callable[[], object] = lambda: None,
        forked: Callable[[], object] = lambda: None,
    ) -> None:
        self.store = store.share()  # stays open if the program closes its own
        self._collect = collect
        self._forked = forked
        self._reset()
        _savers.add(self)

    def _reset(self) -> None:
        self._collecting = RLock()
        self._saving = RLock()
        self._is_due = self._has_thread = self._has_warned = False
        self._pause_s = _FIRST_PAUSE_S

    def touch(self) -> None:
        """Says that there is something new. It takes no lock, and never waits or fails."""
        self._is_due = True
        if self._has_thread or _exiting:
            return
        try:
            self._has_thread = True
            _unsaved.add(self)
            _save_when_worker_ends()
            # threading.Thread.start would wait for the thread.
            _thread.start_new_thread(self._work, ())
        except RuntimeError:  # No thread is to be had: the next touch tries again.
            self._has_thread = False
        except BaseException:
            self._has_thread = False
            raise

    def collect(self) -> None:
        """Brings the store in memory up to date, without waiting for its file."""
        with self._collecting:
            self._collect()

    def save(self) -> None:
        """Collects and saves now, and raises if that fails."""
        with self._saving:
            self._is_due = False
            try:
                try:
                    self.collect()
                finally:
                    self.store.save_changes()
            except BaseException:
                self.touch()
                raise

    def save_aside(self) -> None:
        """As `save`, on another thread: Ctrl-C ends the wait, and cannot cut the work short."""
        errors: list[Exception] = []
        done = _taken_lock()

        def save() -> None:
            _block_signals()
            try:
                self.save()
            except Exception as error:
                errors.append(error)
            finally:
                done.release()

        self.touch()
        try:
            _thread.start_new_thread(save, ())
        except RuntimeError:  # Python is exiting.
            self.save()
            return
        done.acquire()
        if errors:
            raise errors.pop()

    def _try_to_save(self) -> None:
        try:
            self.save()
            self._has_warned = False
        except Exception as error:
            if _exiting or not self._has_warned:
                warn(error if _exiting else f"{error} (it is kept, and will be tried again)")
            self._has_warned = True

    def _work(self) -> None:
        """The thread lasts only while there is something to save."""
        _block_signals()
        while self._is_due and not _exiting:
            _taken_lock().acquire(timeout=self._pause_s)  # time.sleep may be patched too
            start = time.thread_time()
            with self._saving:
                if self._is_due and not _exiting:
                    self._try_to_save()
            affordable = (time.thread_time() - start) / _CPU_SHARE
            grown = min(2 * self._pause_s, _USUAL_PAUSE_S)
            self._pause_s = max(grown, min(affordable, 2 * self._pause_s, _LONGEST_PAUSE_S))
        _unsaved.discard(self)
        self._has_thread = False
        if self._is_due:
            self.touch()


def _save_all() -> None:
    global _exiting
    _exiting = True
    for saver in list(_savers):
        with saver._saving:
            if saver._is_due:
                saver._try_to_save()


_worker_finalizer = None


def _save_when_worker_ends() -> None:
    """A worker of multiprocessing skips atexit, and forgets its parent's finalizers."""
    global _worker_finalizer
    if _worker_finalizer is None and "multiprocessing.util" in sys.modules:
        import multiprocessing.util

        if multiprocessing.parent_process():
            _worker_finalizer = multiprocessing.util.Finalize(None, _save_all, exitpriority=0)


def _start_afresh() -> None:
    global _worker_finalizer
    _worker_finalizer = None
    _unsaved.clear()
    for saver in list(_savers):
        saver._reset()
        saver._forked()


atexit.register(_save_all)
os.register_at_fork(after_in_child=_start_afresh)
