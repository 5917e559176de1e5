"""Has Inductor write, around each kernel that it calls, a line that names the kernel's module.

This uses private parts of PyTorch. If one is gone, compiling goes on without the lines.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

# Compiled code is cached on disk, so it must also run without exectime.
MARKER = "_exectime_mark"
_LINE = f"if {MARKER!r} in torch.__dict__: torch.{MARKER}({{}})"

compilations = 0
failure = ""  # why there are no lines
after_compiling: list[Callable[[], object]] = []


def _path_of(node: Any) -> list[str] | None:
    """The names that lead to an FX node's module. None if the node computes nothing."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if node.op != "call_function" or getattr(node.target, "is_view", False):
        return None
    if not stack:
        return [] if node.meta.get("stack_trace") else None
    # Such as L['self'].layers.0, or getattr(L['self']._modules['layers'], '0').
    source = re.sub(r"^(getattr\()*[LG]\['\w+'\]", "", list(stack.values())[-1][0])
    return [name for name in re.findall(r"[^.,()\[\]' ]+", source) if name not in _PLUMBING]


_PLUMBING = {"_modules", "_orig_mod", "__self__"}


def _holder_of(scheduled: Iterable[Any]) -> str:
    """The nearest module that holds all the origins of these nodes."""
    from torch._inductor.virtualized import V

    parts = [part for node in scheduled for part in node.get_nodes() if part.node]
    origins = {origin for part in parts for origin in part.node.get_origins()}
    # Inductor also lists what led to a node's inputs, even where another kernel computes that.
    reads = {read.name for part in parts for read in part.read_writes.reads}
    reads -= {write.name for part in parts for write in part.read_writes.writes}
    inputs = [V.graph.name_to_buffer[name] for name in reads & V.graph.name_to_buffer.keys()]
    own = origins - {origin for buffer in inputs for origin in buffer.get_origins()}
    last = {getattr(part.node, "fx_node", None) for part in parts if part.is_extern()} - {None}
    for candidates in (last, own, origins):
        if paths := [path for path in map(_path_of, candidates) if path is not None]:
            return ".".join(os.path.commonprefix(paths))
    return ""


@contextlib.contextmanager
def _harmlessly() -> Iterator[None]:
    global failure
    try:
        yield
    except (AttributeError, ImportError, LookupError, TypeError) as error:
        failure = f"a private part of PyTorch has changed ({error})"


@contextlib.contextmanager
def _marked(wrapper: Any, nodes: list[Any], kernel: str) -> Iterator[None]:
    from torch._inductor.virtualized import V

    line = None
    with _harmlessly():
        # Other wrappers are not written in Python.
        if not V.graph.cpp_wrapper and not getattr(V.graph, "fx_wrapper", False):
            line = _LINE.format(f"{_holder_of(nodes)!r}, {kernel!r}")
            wrapper.writeline(line)
    yield
    if line:
        wrapper.writeline(_LINE.format(""))


@functools.cache
def _wrap_code_generation() -> None:
    from torch._inductor.codegen import wrapper as wrappers
    from torch._inductor.scheduler import Scheduler
    from torch._inductor.virtualized import V

    kind = getattr(wrappers, "PythonWrapperCodegen", None) or vars(wrappers)["WrapperCodeGen"]
    enter_context, call_op = Scheduler.enter_context, Scheduler.codegen_extern_call
    flush, call_kernel = Scheduler.flush, kind.generate_kernel_call

    def note_node(self: Any, node: Any) -> None:
        with _harmlessly():
            # On the CPU one kernel holds many nodes. It ends here, as it would in a moment.
            device = node.get_device()
            is_alone = device and (node.is_extern() or node.is_template() or device.type != "cpu")
            if is_alone:
                flush(self)
            noted = vars(V.graph.wrapper_code)
            if is_alone or noted.pop("_exectime_is_written", False):
                noted["_exectime_nodes"] = []
            noted.setdefault("_exectime_nodes", []).append(node)
        enter_context(self, node)

    def mark_op(self: Any, node: Any, *arguments: Any, **keywords: Any) -> Any:
        wrapper = V.graph.wrapper_code
        # Taking one of an op's results is no op.
        is_op = type(node.node).__name__ != "MultiOutput"
        with _marked(wrapper, [node], "") if is_op else contextlib.nullcontext():
            result = call_op(self, node, *arguments, **keywords)
        vars(wrapper)["_exectime_is_written"] = True
        return result

    def mark_kernel(self: Any, *arguments: Any, **keywords: Any) -> Any:
        name = str(arguments[0] if arguments else keywords.get("kernel_name", ""))
        with _marked(self, vars(self).get("_exectime_nodes", []), name):
            result = call_kernel(self, *arguments, **keywords)
        vars(self)["_exectime_is_written"] = True
        return result

    for owner, name, replacement in [
        (Scheduler, "enter_context", note_node),
        (Scheduler, "codegen_extern_call", mark_op),
        (kind, "generate_kernel_call", mark_kernel),
    ]:
        setattr(owner, name, replacement)


def _own_cache(graph: Any) -> contextlib.AbstractContextManager[object]:
    """The cache's key must tell code with lines from code without, or with another model's."""
    config: Any = getattr(torch.compiler, "config", None)
    if not hasattr(config, "cache_key_tag"):
        return torch._inductor.config.patch(fx_graph_cache=False)  # type: ignore[no-any-return]
    stacks = [node.meta.get("nn_module_stack", {}).values() for node in graph.graph.nodes]
    paths = repr([Path(__file__).read_bytes(), [[path for path, _ in stack] for stack in stacks]])
    tag = f"{config.cache_key_tag}+exectime-{hashlib.sha256(paths.encode()).hexdigest()[:16]}"
    return config.patch(cache_key_tag=tag)  # type: ignore[no-any-return]


def mark_what_is_compiled() -> None:
    """From now on. Inductor itself is imported only when something is compiled."""
    with _harmlessly():
        backend: Any = torch._TorchCompileInductorWrapper
        compile_graph = backend.__call__

        @functools.wraps(compile_graph)
        def compile_with_marks(self: Any, graph: Any, *arguments: Any, **keywords: Any) -> Any:
            global compilations
            compilations += 1
            for call in after_compiling:
                call()
            cache: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
            with _harmlessly():
                _wrap_code_generation()
                cache = _own_cache(graph)
            with cache:
                return compile_graph(self, graph, *arguments, **keywords)

        backend.__call__ = compile_with_marks
