"""The model to tune, with its constants folded, and the models that are made from it."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnx import external_data_helper, helper, numpy_helper, version_converter

from ..runtimes.interface import Feed
from ..runtimes.onnx_model import graphs, is_weight, module_of
from ..runtimes.onnxruntime import runtime

MICROSOFT = "com.microsoft"
_OLDEST_OPSET = 11  # the forms need Clip's bounds as inputs, and QuantizeLinear
_FIRST_IR_WITH_CONSTANTS = 4  # before it, every weight had to be an input too
_MAX_FILE_BYTES = 2_000_000_000  # Protocol Buffers stop at 2 GiB


def reads_of(node: onnx.NodeProto) -> list[str]:
    """With what its subgraphs read, some of which is their own."""
    inner = [
        g for attribute in node.attribute if attribute.HasField("g") for g in graphs(attribute.g)
    ]
    names = [*node.input, *(name for g in inner for one in g.node for name in one.input)]
    return list(filter(None, [*names, *(value.name for g in inner for value in g.output)]))


def _stored_tensors(model: onnx.ModelProto) -> Iterable[onnx.TensorProto]:
    for graph in graphs(model.graph):
        yield from graph.initializer
        yield from (a.t for node in graph.node for a in node.attribute if a.HasField("t"))


def _external_entries(model: onnx.ModelProto, key: str) -> list[onnx.StringStringEntryProto]:
    return [one for t in _stored_tensors(model) for one in t.external_data if one.key == key]


def _follow_links(model: onnx.ModelProto, folder: Path) -> set[Path]:
    """Names the files of its weights by their real paths from the root, and returns those. Without
    a model's path, ONNX Runtime refuses links such as Hugging Face's cache has."""
    files = set()
    for entry in _external_entries(model, "location"):
        files.add(file := (folder / entry.value).resolve())
        entry.value = str(file.relative_to("/"))
    return files


def _opset_of(model: onnx.ModelProto) -> int:
    return max((s.version for s in model.opset_import if s.domain in ("", "ai.onnx")), default=0)


def _modernised(model: onnx.ModelProto, fed: Collection[str]) -> onnx.ModelProto:
    """Old exporters list the weights as inputs, which keeps them from being constants."""
    if 0 < _opset_of(model) < _OLDEST_OPSET:
        model = version_converter.convert_version(model, _OLDEST_OPSET)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    listed = [value for value in model.graph.input if value.name in stored]
    if model.ir_version < _FIRST_IR_WITH_CONSTANTS or any(
        is_weight(stored[v.name]) for v in listed
    ):
        for value in listed:
            if value.name not in fed:
                model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, _FIRST_IR_WITH_CONSTANTS)
    return model


class Source:
    """`model` is small, as its weights are in a file in `folder`. Models that are made from it
    share that file until one is saved."""

    def __init__(self, path: Path, folder: Path, threads: int, fed: Collection[str]) -> None:
        self.folder, self.threads = folder, threads
        original = runtime.load(path)
        weight_files = _follow_links(original, path.parent)
        self.files = {path, *weight_files}
        self._modules = {node.name: module_of(node) for node in original.graph.node}
        with runtime.refusals(f"{path}: cannot prepare it"):
            self.model = self._fold(_modernised(original, fed))
        self.opset = _opset_of(self.model)
        inputs = {value.name for value in self.model.graph.input}
        self.constants = {t.name: t for t in self.model.graph.initializer if t.name not in inputs}

    def _fold(self, model: onnx.ModelProto) -> onnx.ModelProto:
        """At the basic level, ONNX Runtime writes only ops that do not depend on the processor."""
        options = runtime.quiet_options(1)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(self.folder / "folded.onnx")
        for key, value in {
            "model_external_initializers_file_folder_path": "/",
            "optimized_model_external_initializers_file_name": "weights",
            "optimized_model_external_initializers_min_size_in_bytes": "16384",
            "disable_prepacking": "1",
        }.items():
            options.add_session_config_entry(f"session.{key}", value)
        onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            [runtime.CPU],
            disabled_optimizers=["MatMulAddFusion"],  # it puts Reshapes between a layer's nodes
        )
        folded = onnx.load(options.optimized_model_filepath, load_external_data=False)
        for field in ("input", "output"):  # as they were declared
            folded.graph.ClearField(field)
            getattr(folded.graph, field).extend(getattr(model.graph, field))
        domains = {"", MICROSOFT, *(node.domain for g in graphs(folded.graph) for node in g.node)}
        domains |= {opset.domain for opset in model.opset_import}
        for opset in [opset for opset in folded.opset_import if opset.domain not in domains]:
            folded.opset_import.remove(opset)
        return folded

    def label(self, node: onnx.NodeProto) -> str:
        return self._modules.get(node.name) or node.name or node.output[0]

    def array(self, name: str) -> Any:
        # A copy, or the message would keep what is read.
        return numpy_helper.to_array(copy.deepcopy(self.constants[name]), str(self.folder))

    def derive(
        self,
        nodes: Sequence[onnx.NodeProto],
        constants: Iterable[onnx.TensorProto] = (),
        inputs: Iterable[onnx.ValueInfoProto] | None = None,
        outputs: Iterable[str] | None = None,
    ) -> onnx.ModelProto:
        """A model of those of these nodes that its outputs need."""
        graph = self.model.graph
        declared = {value.name: value for value in graph.output}
        wanted = list(dict.fromkeys(declared if outputs is None else outputs))
        given = list(graph.input if inputs is None else inputs)
        needed, kept = {*wanted, *(value.name for value in given)}, []
        for node in reversed(nodes):
            if needed.intersection(node.output):
                needed.update(reads_of(node))
                kept.append(node)
        made = helper.make_graph(
            kept[::-1],
            graph.name,
            given,
            [(inputs is None and declared.get(n)) or onnx.ValueInfoProto(name=n) for n in wanted],
            [t for t in (*graph.initializer, *constants) if t.name in needed],
            graph.doc_string,
            [v for v in graph.value_info if inputs is None and v.name in needed],
            [t for t in graph.sparse_initializer if t.values.name in needed],
        )
        fields = {field.name: value for field, value in self.model.ListFields()}
        return onnx.ModelProto(**fields | {"graph": made})

    def open(self, model: onnx.ModelProto) -> Session:
        path = self.folder / "trial.onnx"
        path.write_bytes(model.SerializeToString())
        return Session(path, self.threads)

    def save(self, model: onnx.ModelProto, path: Path) -> None:
        """With its weights in it if they fit, or else beside it."""
        size = model.ByteSize() + sum(int(one.value) for one in _external_entries(model, "length"))
        external_data_helper.load_external_data_for_model(model, str(self.folder))
        apart = size > _MAX_FILE_BYTES
        onnx.save(
            model, path, "protobuf", save_as_external_data=apart, location=f"{path.name}.data"
        )


class Session:
    def __init__(self, model: Path | bytes, threads: int) -> None:
        options = runtime.quiet_options(threads)
        # Or its threads would spin into the next session's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        source = runtime.source(model) if isinstance(model, Path) else model
        self._native = onnxruntime.InferenceSession(source, options, [runtime.CPU])
        self._names = [value.name for value in self._native.get_outputs()]

    def run(self, feed: Feed) -> Feed:
        return dict(zip(self._names, self._native.run(self._names, feed), strict=True))
