"""A plan across the CPU and one accelerator that ONNX Runtime can be made to follow.

ONNX Runtime assigns nodes after its basic optimisations, and later fuses only nodes of one
provider. So that graph is the one to plan. What names cannot express, and what the accelerator
turns down, become groups for the planner, which then plans again.
"""

from __future__ import annotations

import collections
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
import onnxruntime

from ..._native import Code, Error
from ...device import Device
from ...planning import Group
from ..interface import Setup, Shapes
from ..onnx_model import graphs
from . import runtime, shapes
from .configuration import Configuration, is_config_key
from .layers import CAST_PREFIX, Names
from .name_rules import MAX_BYTES, OPTION, Rules, can_be_caught, find_rules

# Plans with these groups, as `planning.place` does, with the CPU as the first backend.
Planner = Callable[[Sequence[Group]], Sequence[int | None]]
_MAX_SESSIONS = 8


def _drop_casts(graph: onnx.GraphProto) -> None:
    """The CPU's session puts casts around float16 ops, but only after nodes are assigned."""
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(CAST_PREFIX) for name in names]
        if node.op_type == "Cast" and node.input[0] == node.output[0]:
            del graph.node[index]


def _with_inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """Those in a Loop or an If are assigned by their own names, and are planned as a part of it."""
    for graph in graphs(onnx.GraphProto(node=[node])):
        yield from (inner for inner in graph.node if inner.op_type != "Constant")


class Placement:
    """`cpu` and `accelerator` are the plan's backends, as "id" or "id@device"."""

    def __init__(self, setup: Setup, sizes: Shapes, cpu: str, accelerator: str) -> None:
        self._setup, self.backends = setup, (cpu, accelerator)
        self._provider = Device.parse(accelerator).id
        original = runtime.load(setup.path)
        refusal = runtime.refusals(f"{setup.path}: ONNX Runtime cannot work out its graph")
        with refusal, tempfile.TemporaryDirectory(prefix="exectime-") as scratch:
            saved = Path(scratch) / "basic.onnx"
            options = runtime.quiet_options(1)
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            with runtime.saving(options, original, saved):
                onnxruntime.InferenceSession(runtime.source(setup.path), options, [runtime.CPU])
            model = runtime.load(saved)
            _drop_casts(model.graph)
            Names(original).note_in(model)
            self.graph = shapes.with_shapes(model, sizes, Path(scratch), setup.path, None)
        self._nodes = self.graph.nodes()
        self._named: dict[str, list[int]] = collections.defaultdict(list)
        self._unnamed: dict[int, list[str]] = collections.defaultdict(list)  # their ops
        for number, node in enumerate(model.graph.node):
            for part in _with_inner_nodes(node):
                if can_be_caught(part.name):
                    self._named[part.name].append(number)
                else:
                    self._unnamed[number].append(part.op_type)
        writers = {name: n for n, node in enumerate(model.graph.node) for name in node.output}
        # The CPU spells out some ops as functions, which the accelerator may keep whole.
        self._replaced = {
            node.name: writers[node.output[0]]
            for node in original.graph.node
            if node.output[0] in writers and can_be_caught(node.name)
        }
        self._refused: set[int] = set()
        self._ties = [sorted(set(nodes)) for nodes in self._named.values() if len(set(nodes)) > 1]
        self._rules = Rules({}, [])
        self.groups: list[Group] = []

    def _configure(self) -> Configuration | None:
        if not is_config_key(OPTION):
            self._setup.warn(f"ONNX Runtime {onnxruntime.__version__} would ignore {OPTION}")
            return None
        try:
            return Configuration(replace(self._setup, provider=self._provider))
        except Error as error:
            self._setup.warn(f"the plan is not checked against a session, since {error}")
            return None

    def _plan(self, planner: Planner) -> list[bool]:
        """Whether each node is on the CPU."""
        stuck = [number for number in self._unnamed if number not in self._refused]
        self.groups = [Group(nodes) for nodes in self._ties]
        self.groups += [
            Group([number], backend=self.backends[0]) for number in sorted(self._refused)
        ]
        self.groups += [Group([number], backend=self.backends[1]) for number in stuck]
        try:
            backends = planner(self.groups)
        except Error as error:
            if not stuck or error.code != Code.LIMIT:
                raise
            raise Error(f"{error}; {self._describe_unnamed()}", error.code) from None
        # A node that reads only weights, such as DequantizeLinear, goes with one that it feeds.
        fed: dict[int, bool] = {}
        on_cpu = []
        for node, backend in reversed(list(zip(self._nodes, backends, strict=True))):
            followed = next((fed[value] for value in node.writes if value in fed), True)
            on_cpu.append(followed if backend is None else backend == 0)
            fed.update(dict.fromkeys(node.reads, on_cpu[-1]))
        return on_cpu[::-1]

    def _describe_unnamed(self) -> str:
        count = len(set(self._unnamed) - self._refused)
        return (
            f"{count} of {len(self._nodes)} nodes have no name to place them by, and so must run "
            f"on {self._provider}: name them in the model"
        )

    def _find_rules(self, planner: Planner) -> tuple[list[bool], Rules]:
        while True:
            on_cpu = self._plan(planner)
            rules = find_rules({name: on_cpu[nodes[0]] for name, nodes in self._named.items()})
            ties = [sorted({self._named[name][0] for name in pair}) for pair in rules.alike]
            if not ties:
                return on_cpu, rules
            if all(tie in self._ties for tie in ties):
                raise Error(f'no rule can catch the node "{rules.alike[0][0]}" alone: rename it')
            self._ties += ties

    def option(self) -> str:
        """The KEY=VALUE that makes a session follow the plan, once that is settled."""
        text = self._rules.text(self._provider)
        if len(text.encode()) > MAX_BYTES:
            message = f"the rules take {len(text.encode())} bytes, and ONNX Runtime reads only "
            raise Error(f"{message}{MAX_BYTES}: name the nodes after their layers", Code.LIMIT)
        return f"{OPTION}={text}"

    def _ask_session(
        self, configuration: Configuration, rules: str
    ) -> list[tuple[onnx.NodeProto, bool]]:
        """Each node of a session under these rules, and whether it is on the CPU."""
        options = configuration.options()
        options.add_session_config_entry(OPTION, rules)
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        with runtime.refusals("ONNX Runtime cannot follow the plan"):
            session = configuration.open(runtime.source(self._setup.path), options)
        return [
            (onnx.NodeProto(name=node.name, op_type=node.op_type), part.ep_name == runtime.CPU)
            for part in session.get_provider_graph_assignment_info()
            for node in part.get_nodes()
        ]

    def _learn(self, assigned: list[tuple[onnx.NodeProto, bool]], on_cpu: list[bool]) -> list[str]:
        """Notes where the session departs from the plan, and returns the nodes that it does at."""
        astray = []
        for node, cpu in assigned:
            name = node.name if node.name in self._named else re.sub(r"_token_\d+$", "", node.name)
            if name not in self._named and name in self._replaced:
                self._named[name].append(self._replaced[name])
                self._unnamed.pop(self._replaced[name], None)
            # An inner node that the accelerator turns down leaves its Loop or If where it is.
            for number in self._named.get(name, ()):
                op = self._nodes[number].op
                if cpu != on_cpu[number] and (not cpu or op.name not in ("If", "Loop", "Scan")):
                    astray.append(name)
                    self._refused |= {number} if cpu else set()
        accelerated = {n.op_type for n, cpu in assigned if not cpu and not can_be_caught(n.name)}
        left = {n.op_type for n, cpu in assigned if cpu and not can_be_caught(n.name)} - accelerated
        for number, ops in self._unnamed.items():
            if number not in self._refused and left.issuperset(ops):
                astray.append(ops[0])
                self._refused.add(number)
        return astray

    def settle(self, planner: Planner) -> None:
        """Leaves in `groups` what the plan must keep to. Only sessions that follow a plan are
        opened, so none goes past a capacity."""
        configuration = self._configure()
        for opened in range(1, _MAX_SESSIONS + 1):
            on_cpu, self._rules = self._find_rules(planner)
            rules = self._rules.text(self._provider)
            if not configuration or len(rules.encode()) > MAX_BYTES:
                break
            astray = self._learn(self._ask_session(configuration, rules), on_cpu)
            if not astray:
                break
            if opened == _MAX_SESSIONS:
                shown = ", ".join(astray[:3])
                self._setup.warn(f"ONNX Runtime places {len(astray)} nodes otherwise: {shown}")
        if set(self._unnamed) - self._refused:
            self._setup.warn(self._describe_unnamed())
