"""Taking a twin's own waits for a core out of its profile.

A twin works without a break beside the program's threads, so it waits more than requests do. The
kernel tells how long a run waited, but not in which ops: they are those that took far more than
their share of the other runs.
"""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..runs import RunTime

_TIMES = re.compile(rb'"dur" *: *(\d+), *"ts" *: *(\d+)')
_EVENT = re.compile(_TIMES.pattern + rb'[^{}]*?"name" *: *"((?:[^"\\]|\\.)*)"')
_LEAST_STALL_US = 200
_TIME_SLICE_US = 1000


class _Call(NamedTuple):
    name: bytes
    us: int
    end: int


def _read_runs(profile: bytes) -> list[list[_Call]]:
    """The innermost ops of each run. Events are written as they end."""
    runs: list[list[_Call]] = [[]]
    last_start = -1
    for found in _EVENT.finditer(profile):
        us, start, name = int(found[1]), int(found[2]), found[3]
        if name == b"model_run":
            runs.append([])
        elif name.endswith(b"_kernel_time"):
            if start > last_start:
                runs[-1].append(_Call(name, us, start + us))
            last_start = start
    return runs[:-1]


def _find_stalls(calls: list[_Call], usual: list[float], spare: float, most: float) -> list[float]:
    """How much of each call to take off: `spare` in all, and then what brings them to `most`."""
    stalls = [0.0] * len(calls)
    for at in sorted(range(len(calls)), key=lambda at: usual[at] - calls[at].us):
        if calls[at].us - usual[at] > _LEAST_STALL_US:
            stalls[at] = min(calls[at].us - usual[at], spare)
            spare -= stalls[at]
    # An op that outlasts a time slice waited in every run, so the others tell nothing of it.
    left = [call.us - stall for call, stall in zip(calls, stalls, strict=True)]
    long = [max(us - _TIME_SLICE_US, 0) for us in left]
    part = min(max(min(sum(left) - most, spare), 0) / (sum(long) or 1), 1)
    return [stall + part * us for stall, us in zip(stalls, long, strict=True)]


def take_off_waits(path: Path, times: Sequence[RunTime], kept_share: float) -> None:
    """`times` are of the profile's runs. Each is left with the share of waits that requests have,
    so that ops and latency rest on the same conditions."""
    works = [max(time.ns - time.waited_ns, 1) / 1000 for time in times]
    allowed = [work / max(1 - kept_share, 0.01) for work in works]
    spares = [time.ns / 1000 - most for time, most in zip(times, allowed, strict=True)]
    if max(spares) < _LEAST_STALL_US:
        return
    profile = path.read_bytes()
    runs = _read_runs(profile)
    if len(runs) != len(times) or b'"Kernel"' in profile:  # A GPU does not wait for a core.
        return
    shares: dict[bytes, float] = {}
    for calls, work in zip(runs, works, strict=True):
        for name, us, _ in calls:
            shares[name] = min(us / work, shares.get(name, 1))
    stalls: list[tuple[int, int]] = []
    for calls, work, spare, most in zip(runs, works, spares, allowed, strict=True):
        found = _find_stalls(calls, [shares[c.name] * work for c in calls], max(spare, 0), most)
        stalls += [(call.end, int(us)) for call, us in zip(calls, found, strict=True) if us]
    stalls.sort()
    ends = [end for end, _ in stalls]
    before = [0, *itertools.accumulate(us for _, us in stalls)]

    def shorten(event: re.Match[bytes]) -> bytes:
        """Stalls leave the timeline, so that ops still nest as they did."""
        start, end = int(event[2]), int(event[2]) + int(event[1])
        start, end = (time - before[bisect.bisect(ends, time)] for time in (start, end))
        return b'"dur" :%d,"ts" :%d' % (max(end - start, 0), max(start, 0))

    path.write_bytes(_TIMES.sub(shorten, profile))
