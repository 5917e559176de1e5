"""Which node each of XNNPACK's kernels works for.

A kernel has only a kind and a place in its partition. XNNPACK keeps the order of the nodes, but
drops some and adds kernels to others. Convolutions and products always stay, so they cut a
partition into short stretches. In each, a kernel is tied to a node only if all the best readings of
the stretch agree on that.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .flatbuffer import UNPACKING, Node, Subgraph
from .native import Step

_FULLY_CONNECTED = ("Fully Connected", "Dynamic Fully Connected")
_WEIGHTED: dict[str, tuple[str, ...]] = {
    "CONV_2D": ("Convolution", *_FULLY_CONNECTED),
    "DEPTHWISE_CONV_2D": ("Convolution",),
    "TRANSPOSE_CONV": ("Deconvolution",),
    "Convolution2DTransposeBias": ("Deconvolution",),
    "FULLY_CONNECTED": _FULLY_CONNECTED,
}
_PRODUCTS = _WEIGHTED | {"BATCH_MATMUL": ("Batch Matrix Multiply",)}
_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1")
# With quantized values, any of these may be a lookup in a table.
_UNARY = {
    **dict.fromkeys(_CLAMPS, "Clamp"),
    "ABS": "Abs",
    "CEIL": "Ceiling",
    "COS": "Cosine",
    "DEQUANTIZE": "Convert",
    "ELU": "ELU",
    "EXP": "Exp",
    "FLOOR": "Floor",
    "HARD_SWISH": "HardSwish",
    "LEAKY_RELU": "LeakyReLU",
    "LOG": "Log",
    "LOGISTIC": "Sigmoid",
    "NEG": "Negate",
    "QUANTIZE": "Convert",
    "ROUND": "Bankders Rounding",  # as XNNPACK spells it
    "RSQRT": "Reciprocal Square Root",
    "SIN": "Sine",
    "SQRT": "Square Root",
    "SQUARE": "Square",
    "TANH": "TanH",
}
_KERNELS: dict[str, tuple[str, ...]] = {
    **_PRODUCTS,
    **{kind: (kernel, "Unary Elementwise") for kind, kernel in _UNARY.items()},
    "GELU": ("GELU", "ApproxGELU", "Unary Elementwise"),
    "ADD": ("Add",),
    "SUB": ("Subtract",),
    "MUL": ("Multiply", "Square"),
    "DIV": ("Divide",),
    "MAXIMUM": ("Maximum", "Clamp"),
    "MINIMUM": ("Minimum", "Clamp"),
    "PRELU": ("PReLU",),
    "SQUARED_DIFFERENCE": ("Squared Difference",),
    "AVERAGE_POOL_2D": ("Average Pooling",),
    "MAX_POOL_2D": ("Max Pooling",),
    "MaxPoolingWithArgmax2D": ("ArgMax Pooling",),
    "MaxUnpooling2D": ("Unpooling",),
    "MEAN": ("Mean", "Mean Squared"),
    "SUM": ("Sum", "Sum Squared"),
    "REDUCE_MAX": ("Reduce Max",),
    "REDUCE_MIN": ("Reduce Min",),
    "SOFTMAX": ("Softmax",),
    "CONCATENATION": ("Copy",),
    "SPLIT": ("Copy",),
    "RESHAPE": ("Static Reshape",),
    "EXPAND_DIMS": ("Static Expand Dims", "Static Reshape"),
    "PAD": ("Constant Pad",),
    "SLICE": ("Slice",),
    "STRIDED_SLICE": ("Slice",),
    "TRANSPOSE": ("Transpose",),
    "DEPTH_TO_SPACE": ("Depth To Space",),
    "SPACE_TO_DEPTH": ("Space To Depth",),
    "RESIZE_BILINEAR": ("Resize Bilinear",),
}
_MAY_VANISH = (*_CLAMPS, "PAD", "RESHAPE", "EXPAND_DIMS")
_KEEP_THEIR_ORDER = ("IF", "WHILE", "CALL_ONCE")
# A stretch with more pairs of a slot and a kernel than this would take seconds, and stays untied.
_MAX_PAIRS = 500_000


class _Slot(NamedTuple):
    """A place for one kernel of a node."""

    node: int
    kinds: tuple[str, ...] | None  # None takes any number of any kind
    optional: bool


def _slots(graph: Subgraph, index: int) -> Iterator[_Slot]:
    node = graph.nodes[index]
    if node.kind in UNPACKING and graph.values[node.outputs[0]].constant:
        return
    if node.kind not in _KERNELS:
        yield _Slot(index, None, True)
        return
    if node.kind in _PRODUCTS:
        types = {graph.values[value].type for value in node.inputs if value >= 0}
        if node.kind == "FULLY_CONNECTED" and not node.options.get("keepNumDims"):
            yield _Slot(index, ("Static Reshape",), True)
        if node.options.get("adjX"):
            yield _Slot(index, ("Transpose",), True)
        if "float32" in types and types & {"int8", "int4", "int2"}:
            yield _Slot(index, ("Convert",), True)
        yield _Slot(index, ("Pack LH",), True)
    yield _Slot(index, _KERNELS[node.kind], node.kind in _MAY_VANISH)
    if node.options.get("fusedActivationFunction") and node.kind not in _PRODUCTS:
        yield _Slot(index, ("Clamp",), True)


def _read_stretch(slots: Sequence[_Slot], kinds: Sequence[str]) -> list[int | None]:
    """A reading pays 1 for each kernel without a slot, and for each slot that lacks its kernel."""
    if len(slots) * len(kinds) > _MAX_PAIRS:
        return [None] * len(kinds)

    def moves(s: int, k: int) -> Iterator[tuple[int, int, int, int | None]]:
        """After s slots and k kernels: the next such counts, the price, and the kernel's node."""
        if s < len(slots):
            yield s + 1, k, not slots[s].optional, None
        if k < len(kinds):
            yield s, k + 1, 1, None
        if s < len(slots) and k < len(kinds):
            node, taken, _ = slots[s]
            if taken is None or kinds[k] in taken:
                yield s + (taken is not None), k + 1, 0, node

    states = list(itertools.product(range(len(slots) + 1), range(len(kinds) + 1)))
    rest: dict[tuple[int, int], float] = {}  # the least that is still to pay
    for state in reversed(states):
        rest[state] = min((price + rest[s, k] for s, k, price, _ in moves(*state)), default=0)
    owners: list[set[int | None]] = [set() for _ in kinds]
    on_a_best_path = {states[0]}
    for state in filter(on_a_best_path.__contains__, states):
        for s, k, price, node in moves(*state):
            if price + rest[s, k] == rest[state]:
                on_a_best_path.add((s, k))
                if k > state[1]:
                    owners[state[1]].add(node)
    return [found.pop() if len(found) == 1 else None for found in owners]


def _anchors(
    graph: Subgraph, slots: Sequence[_Slot], kinds: Sequence[str]
) -> list[tuple[int, int]]:
    """The places of each product's slot and kernel, if they pair off. A composite op, such as
    attention, may bring products of its own."""
    for table in (_PRODUCTS, _WEIGHTED):
        wanted = {kind for kernels in table.values() for kind in kernels}
        ours = [s for s, slot in enumerate(slots) if wanted.intersection(slot.kinds or ())]
        theirs = [k for k, kind in enumerate(kinds) if kind in wanted]
        pairs = list(zip(ours, theirs, strict=False))
        if len(ours) == len(theirs) and all(kinds[k] in (slots[s].kinds or ()) for s, k in pairs):
            return pairs
    return []


def _tie_partition(graph: Subgraph, nodes: Sequence[int], names: Sequence[str]) -> list[int | None]:
    kinds = [name.partition(" (")[0] for name in names]
    slots = [slot for index in nodes for slot in _slots(graph, index)]
    owners: list[int | None] = []
    start = 0
    for s, k in _anchors(graph, slots, kinds):
        owners += [*_read_stretch(slots[start:s], kinds[len(owners) : k]), slots[s].node]
        start = s + 1
    return owners + _read_stretch(slots[start:], kinds[len(owners) :])


def _has_side_effects(graph: Subgraph, node: Node) -> bool:
    values = (graph.values[value] for value in node.inputs + node.outputs if value >= 0)
    return node.kind in _KEEP_THEIR_ORDER or any(value.type == "resource" for value in values)


def _turns(graph: Subgraph, refused: set[int]) -> list[int]:
    """LiteRT and XNNPACK take turns, and each turn runs all of that side's nodes that are ready."""
    turns: list[int] = []
    ready: dict[int, int] = {}  # the turn that writes each value
    last_effect = 0
    for index, node in enumerate(graph.nodes):
        effects = _has_side_effects(graph, node)
        turn = max([last_effect if effects else 0, *(ready.get(value, 0) for value in node.inputs)])
        turn += turn % 2 != ((index in refused) != (0 in refused))
        turns.append(turn)
        ready |= dict.fromkeys(node.outputs, turn)
        last_effect = turn if effects else last_effect
    return turns


def tie(graph: Subgraph, steps: Sequence[Step]) -> list[int | None]:
    """The node of each step of one invocation, or None where that is not sure."""
    # The nodes that LiteRT makes of a composite op are not in the file.
    owners = [None if s.node is None or s.node >= len(graph.nodes) else s.node for s in steps]
    refused = [node for node in owners if node is not None]
    turns = _turns(graph, set(refused))
    in_turn = sorted(refused, key=lambda node: (turns[node], node))
    if in_turn != [step.node for step in steps if step.node is not None]:
        return owners  # It is not known which nodes each partition has.
    turn = 0
    for is_kernel, group in itertools.groupby(range(len(steps)), lambda i: steps[i].node is None):
        places = list(group)
        if is_kernel:
            nodes = [index for index, own in enumerate(turns) if own == turn]
            names = [steps[place].name for place in places]
            owners[places[0] : places[-1] + 1] = _tie_partition(graph, nodes, names)
        else:
            turn = max(turns[node] for place in places if (node := owners[place]) is not None) + 1
    return owners
