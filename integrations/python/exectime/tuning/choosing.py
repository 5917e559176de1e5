"""The planner's problem: forms are backends, conversions are transfers, and error is the capacity.

That capacity is shared by all the int8 forms, so it is kept by a price: a form costs its time plus
the price of its error. Each price gives the fastest plan that has so little error."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy

from ..graph import Graph
from ..op import Op
from ..planning import plan
from ..runs import Sample, add_runs, merge
from ..store import Store
from .forms import FLOAT, STATIC
from .layers import Layer, pooled_from
from .source import reads_of
from .survey import Costs, Survey

_PRICES = 127
_CHEAPEST, _DEAREST = 1e-2, 1e7  # of the outputs' whole power, in runs of the float layers


class Choice(NamedTuple):
    forms: dict[Layer, str]
    saved_ns: int  # these two are predicted
    noise: float


def _graph(survey: Survey, costs: Mapping[Layer, Costs]) -> Graph:
    """Only a value that goes straight from one static layer to another can stay in uint8."""
    pools, model = pooled_from(survey.source), survey.source.model.graph

    def unpooled(name: str) -> str:
        return unpooled(pools[name].input[0]) if name in pools else name

    inside = {node.output[0] for layer in costs for node in layer.nodes} | pools.keys()
    others = [
        name for node in model.node if node.output[0] not in inside for name in reads_of(node)
    ]
    leaving = set(map(unpooled, others + [value.name for value in model.output]))
    graph, values = Graph(), {}
    for number, layer in enumerate(costs):
        for name in layer.inputs:
            if unpooled(name) not in values:
                values[unpooled(name)] = graph.add_value(costs[layer].input_bytes)
        size, leaves = costs[layer].output_bytes, layer.output in leaving
        values[layer.output] = graph.add_value(size, output=leaves)
        reads = [values[unpooled(name)] for name in layer.inputs]
        graph.add_node(Op(str(number), 1), reads, [values[layer.output]])
    return graph


def _conversions(survey: Survey, costs: Collection[Costs], forms: list[str]) -> Store:
    """Every form but the static one reads and writes float."""
    store = Store()
    blocked = {size for one in costs if one.blocked for size in (one.input_bytes, one.output_bytes)}
    for size in {size for one in costs for size in (one.input_bytes, one.output_bytes)}:
        for origin, to in itertools.permutations(forms, 2):
            ns = survey.conversion_ns(size, to == STATIC) if STATIC in (origin, to) else 0
            store.add_transfer(origin, to, 2 * size, 2 * ns if size in blocked else ns)
    return store


def find_choices(survey: Survey, costs: Mapping[Layer, Costs]) -> list[Choice]:
    """Those that should gain time, from the most exact to the fastest."""
    if not costs:
        return []
    graph, layers = _graph(survey, costs), list(costs)
    forms = sorted({form for one in costs.values() for form in one.ns})
    conversions = _conversions(survey, costs.values(), forms)
    float_ns = sum(one.ns[FLOAT] for one in costs.values())
    ops = [Op(str(number), 1) for number in range(len(layers))]
    choices: list[Choice] = []
    for price in numpy.geomspace(_DEAREST, _CHEAPEST, _PRICES) * float_ns:
        charges = [
            {
                f: round(price * n)
                for f, n in costs[layer].noise.items()
                if math.isfinite(n) and price * n < float_ns
            }
            for layer in layers
        ]
        samples = [
            Sample(form, op, costs[layer].ns[form] + charge)
            for layer, op, charged in zip(layers, ops, charges, strict=True)
            for form, charge in charged.items()
        ]
        store = Store()
        merge(store, conversions)
        add_runs(store, None, (), samples=samples)
        steps = plan(store, graph, forms, host=FLOAT).steps
        chosen = {layers[int(step["op"])]: step["backend"] for step in steps if step["op"]}
        ns = sum(step["end_ns"] - step["start_ns"] for step in steps if not step["op"])
        ns += sum(costs[layer].ns[form] for layer, form in chosen.items())
        noise = sum(costs[layer].noise[form] for layer, form in chosen.items())
        if float_ns - ns > (choices[-1].saved_ns if choices else 0):
            choices.append(Choice(chosen, float_ns - ns, noise))
    return choices
