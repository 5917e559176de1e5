"""An op's times, from OpenVINO's counter: the mean of all runs so far, in whole microseconds.

After n runs the mean gives their total to within n/2 microseconds. So a long op's time can be told
for each run, but a short op's only as the mean of several.
"""

from __future__ import annotations

from collections.abc import Sequence

# A time is told once it is known this well, in either sense.
_MOST_ERROR_SHARE = 0.05
_MOST_ERROR_US = 2


def recover_times(means: Sequence[int], skipped: int) -> list[tuple[float, int]]:
    """From the counter after each run: times in microseconds, each with the number of runs that it
    stands for. The first `skipped` runs are left out."""
    totals = [0.0, *(n * mean + (n - 1) / 2 for n, mean in enumerate(means, 1))]
    if not any(means):
        return [(0, len(means) - skipped)]
    single: list[tuple[float, int]] = []
    groups: list[tuple[float, int]] = []  # each with its total
    us, runs, error = 0.0, 0, 0.0
    for n in range(skipped + 1, len(totals)):
        step = totals[n] - totals[n - 1]
        # This also keeps one stalled run out of the mean of its neighbours.
        if n <= _MOST_ERROR_SHARE * step:
            single.append((step, 1))
            error += n if runs else 0
            continue
        error = error if runs else n / 2
        us, runs = us + step, runs + 1
        if error + n / 2 <= max(_MOST_ERROR_SHARE * us, _MOST_ERROR_US * runs):
            groups.append((us, runs))
            us, runs = 0, 0
    if runs:
        last_us, last_runs = groups.pop() if groups else (0, 0)
        groups.append((us + last_us, runs + last_runs))
    return single + [(max(us / runs, 0), runs) for us, runs in groups]
