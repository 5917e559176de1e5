"""A model's graph with every shape that can be known without running it.

ONNX's own shape inference knows neither ONNX Runtime's ops nor shapes that are computed. ONNX
Runtime infers the first and folds the second, and tells the shape of any tensor that is an output.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import onnx
import onnxruntime

from ...graph import Graph
from ..inputs import takes_cache
from ..interface import Shapes
from ..onnx_model import graphs, is_weight, without_weights
from . import runtime
from .configuration import Configuration
from .layers import Names

_MAX_PASSES = 32
# Shapes are computed from small tensors, and a mask of a long sequence would take gigabytes.
_FOLDING_LIMIT, _MAX_FOLDED_BYTES = "optimization.constant_folding_max_output_size_in_bytes", 65536


def find_graph(path: Path, shapes: Shapes, configuration: Configuration | None) -> Graph:
    """The graph that a session would run, or with None the model's own nodes. Nodes whose shapes
    depend on the data are `unshaped`."""
    model = runtime.load(path)
    with tempfile.TemporaryDirectory(prefix="exectime-") as scratch:
        folder = Path(scratch)
        saved = folder / "saved.onnx"
        if configuration:
            # With the dimensions still open, as in a user's session: fixed ones fuse otherwise.
            names = Names(model)
            with runtime.saving(configuration.options(), model, saved) as options:
                configuration.open(runtime.source(path), options)
            model = runtime.load(saved)
            names.note_in(model)
            _take_branches(model.graph, shapes)
        return with_shapes(model, shapes, folder, path, configuration)


def with_shapes(
    model: onnx.ModelProto,
    shapes: Shapes,
    scratch: Path,
    original: Path,
    configuration: Configuration | None,
) -> Graph:
    """The nodes of a model, in its order. Its weights are in `scratch`, or beside `original`."""
    _load_constants(model, [scratch, original.parent])
    _fix_inputs(model, shapes)
    _declare(model.graph, _infer(_as_probe(model), scratch, configuration))
    shaped = scratch / "shaped.onnx"
    shaped.write_bytes(without_weights(model))
    return Graph.read_onnx(shaped, partial=True)


def _declare(graph: onnx.GraphProto, types: dict[str, onnx.TypeProto]) -> None:
    for value in graph.output:
        value.type.CopyFrom(types.pop(value.name, value.type))
    graph.value_info.extend(onnx.ValueInfoProto(name=n, type=kind) for n, kind in types.items())


def _take_branches(graph: onnx.GraphProto, shapes: Shapes) -> None:
    """Replaces each If that a flag among the inputs decides by the branch that would run."""
    nodes = []
    for node in graph.node:
        if node.op_type != "If" or node.input[0] not in shapes:
            nodes.append(node)
            continue
        taken = "then_branch" if takes_cache(node.input[0], shapes) else "else_branch"
        branch = onnx.helper.get_node_attr_value(node, taken)
        written = {name for inner in branch.node for name in inner.output}
        renamed: dict[str, str] = {}
        copies = []
        for result, name in zip(branch.output, node.output, strict=True):
            if result.name in written and result.name not in renamed:
                renamed[result.name] = name
            else:
                copies.append(onnx.helper.make_node("Identity", [result.name], [name]))
        for inner in [*(inner for part in graphs(branch) for inner in part.node), *copies]:
            inner.input[:] = [renamed.get(name, name) for name in inner.input]
        for inner in branch.node:
            inner.output[:] = [renamed.get(name, name) for name in inner.output]
        graph.initializer.extend(branch.initializer)
        nodes += [*branch.node, *copies]
    del graph.node[:]
    graph.node.extend(nodes)


def _load_constants(model: onnx.ModelProto, folders: list[Path]) -> None:
    """Shapes may depend on small tensors, and a subgraph's weights cannot become inputs."""
    helper = onnx.external_data_helper
    for graph in graphs(model.graph):
        held = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
        own = [t for t in graph.initializer if graph is not model.graph or not is_weight(t)]
        for tensor in [t for t in held + own if helper.uses_external_data(t)]:
            where = helper.ExternalDataInfo(tensor)
            found = next(filter(Path.exists, (folder / where.location for folder in folders)), None)
            if not found:
                continue
            with found.open("rb") as file:
                file.seek(where.offset or 0)
                tensor.raw_data = file.read(where.length or -1)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")


def _fix_inputs(model: onnx.ModelProto, shapes: Shapes) -> None:
    """Declared shapes go, since they may date from another size."""
    weights = {tensor.name for tensor in model.graph.initializer}
    kept = [value for value in model.graph.input if value.name not in weights]
    for value in kept:
        for dim, extent in zip(
            value.type.tensor_type.shape.dim, shapes.get(value.name, ()), strict=False
        ):
            dim.dim_value = extent
    # An initializer that is also an input could be overridden, and would not be folded.
    del model.graph.input[:]
    model.graph.input.extend(kept)
    model.ir_version = max(model.ir_version, 4)
    del model.graph.value_info[:]
    for value in model.graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")


def _is_left_out(tensor: onnx.TensorProto) -> bool:
    return is_weight(tensor) or bool(onnx.external_data_helper.uses_external_data(tensor))


def _as_probe(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with every tensor as an output, and with its weights as inputs, so that they are
    not needed."""
    weights = list(filter(_is_left_out, model.graph.initializer))
    probe = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    graph = probe.graph
    graph.name = "probe"
    graph.node.extend(part for node in model.graph.node for part in _spelled_out(node))
    graph.initializer.extend(t for t in model.graph.initializer if not _is_left_out(t))
    graph.sparse_initializer.extend(model.graph.sparse_initializer)
    graph.input.extend(model.graph.input)
    graph.input.extend(
        onnx.helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in weights
    )
    declared = {value.name: value for value in model.graph.output}
    written = (
        name
        for node in model.graph.node
        if node.op_type != "Constant"
        for name in node.output
        if name
    )
    graph.output.extend(declared.get(name, onnx.ValueInfoProto(name=name)) for name in written)
    return probe


def _spelled_out(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Before opset 16, these two ops have no shape inference."""
    opposite = {"GreaterOrEqual": "Less", "LessOrEqual": "Greater"}.get(node.op_type)
    if not opposite:
        return [node]
    between = [f"{node.output[0]} negated"]
    return [
        onnx.helper.make_node(opposite, node.input, between),
        onnx.helper.make_node("Not", between, node.output),
    ]


def _is_whole(kind: onnx.TypeProto) -> bool:
    if not kind.HasField("tensor_type"):
        return True
    tensor = kind.tensor_type
    return tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)


def _infer(
    probe: onnx.ModelProto, folder: Path, configuration: Configuration | None
) -> dict[str, onnx.TypeProto]:
    """A session folds only so many steps, so each pass goes on from what the last one saved."""
    types: dict[str, onnx.TypeProto] = {}
    for number in range(_MAX_PASSES):
        # A graph that no pass changes is saved as it came, so give it something to fold.
        bait, folded = f"exectime bait {number}", f"exectime folded {number}"
        probe.graph.initializer.append(
            onnx.helper.make_tensor(bait, onnx.TensorProto.BOOL, [], [0])
        )
        probe.graph.node.append(onnx.helper.make_node("Not", [bait], [folded]))
        probe.graph.output.add(name=folded)
        options = configuration.options() if configuration else runtime.quiet_options(1)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.add_session_config_entry(_FOLDING_LIMIT, str(_MAX_FOLDED_BYTES))
        options.optimized_model_filepath = str(folder / "probe.onnx")
        if configuration:
            configuration.open(probe.SerializeToString(), options)
        else:
            onnxruntime.InferenceSession(probe.SerializeToString(), options, [runtime.CPU])
        probe = runtime.load(folder / "probe.onnx")
        del probe.graph.output[-1]
        known = len(types)
        types |= {value.name: value.type for value in probe.graph.output if _is_whole(value.type)}
        if len(types) in (known, len(probe.graph.output)):
            break
    return types
