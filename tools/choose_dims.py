"""For tools/demo: prints dimensions at which a model runs, as a --dim=NAME=N on each line.

Usage: choose_dims.py MODEL [NAME=N]...
"""

import contextlib
import itertools
import math
import sys
from collections.abc import Iterator, Sequence

from exectime import Error
from exectime.runner import Runner, Variant, open_model
from exectime.runtimes import inputs
from exectime.runtimes.interface import Input

LENGTHS = (128, 224, 32, 256, 384, 512, 640, 1024, 3000, 16000, 1)
CHANNELS = (3, 1, 80, 128)
MAX_ELEMENTS = 4_000_000
MAX_TOKENS = 1024


def choose(name: str, value: Input, axis: int, length: int, channels: int) -> int:
    """A size for one open dimension, by its name and its place."""
    rank, is_float = len(value.shape or ()), "float" in value.type
    if "batch" in name.lower() or (axis == 0 and rank > 1):
        return 1
    if "total" in name:  # the past and the new tokens
        return 2 * length
    if any(word in name for word in ("channel", "feature_size")) or (axis == 1 and rank >= 4):
        return channels
    if rank >= 4 and "past" not in name:
        return {128: 224, 224: 128}.get(length, length)
    return length if is_float else min(length, MAX_TOKENS)


def candidates(declared: Sequence[Input], given: dict[str, int]) -> Iterator[dict[str, int]]:
    for length, channels in itertools.product(LENGTHS, CHANNELS):
        dims = dict(given)
        for value in declared:
            for axis, name in inputs.open_dims(value) if not value.default_shape else ():
                for term in inputs.terms(name, given):
                    dims.setdefault(term, choose(term, value, axis, length, channels))
        yield dims


def find(path: str, given: dict[str, int]) -> dict[str, int]:
    """If none runs it is the first, and `exectime profile` then says why."""
    model = open_model(Variant(path))
    tried: list[dict[str, int]] = []
    for dims in candidates(model.inputs, given):
        if dims in tried:
            continue
        tried.append(dims)
        with Runner(Variant(path, dims), model=model) as runner, contextlib.suppress(Error):
            if len(tried) == 1 or sum(map(math.prod, runner.shapes.values())) <= MAX_ELEMENTS:
                runner.start()
                return dims
    return tried[0]


if __name__ == "__main__":
    pairs = (word.rpartition("=") for word in sys.argv[2:])
    try:
        found = find(sys.argv[1], {name: int(extent) for name, _, extent in pairs})
    except (Error, ValueError) as error:
        print(f"tools/demo: {error}", file=sys.stderr)
        sys.exit(2)
    for name, extent in found.items():
        print(f"--dim={name}={extent}")
