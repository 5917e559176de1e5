"""The runtimes that exectime can run a model in. A new one is a folder here, whose `Model` follows
interface.py, and an entry of the table. Nothing of a runtime is imported until it is used."""

from __future__ import annotations

import contextlib
import fnmatch
import importlib
import importlib.util
import re
import sys
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from .._native import Code, Error, StrPath

if TYPE_CHECKING:
    from .interface import Model


class NotInstalledError(Error):
    """A runtime's package is missing."""


class Runtime(NamedTuple):
    name: str  # also of its folder, its pip extra, and the setting that holds its version
    title: str
    modules: tuple[str, ...]  # that the extra installs
    suffixes: tuple[str, ...]  # of the files that it takes
    start: bytes  # a pattern for the first bytes of such a file, whatever it is called
    backends: str  # a shell pattern for its backends' ids; the C program is built with it too

    def is_installed(self) -> bool:
        return all(map(importlib.util.find_spec, self.modules))

    def takes(self, path: StrPath) -> bool:
        with open(path, "rb") as file:
            head = file.read(4096)
        with contextlib.suppress(zlib.error):  # It is not gzipped.
            head = zlib.decompressobj(wbits=31).decompress(head, 16)
        known = any(re.match(runtime.start, head, re.DOTALL) for runtime in RUNTIMES)
        if known:
            return bool(re.match(self.start, head, re.DOTALL))
        return Path(str(path).lower().removesuffix(".gz")).suffix in self.suffixes

    def adapter(self) -> type[Model]:
        if not self.is_installed():
            # By their own names, since pip would fetch an exectime that Meson installed.
            how = f"pip install {' '.join(self.modules)}, which exectime[{self.name}] brings"
            raise NotInstalledError(f"{sys.executable} lacks {self.title}: {how}", Code.UNSUPPORTED)
        return cast("type[Model]", importlib.import_module(f".{self.name}", __name__).Model)


# Of those that take a file, the first that is installed runs it.
RUNTIMES = [
    Runtime(
        name="onnxruntime",
        title="ONNX Runtime",
        modules=("onnxruntime", "onnx"),
        suffixes=(".onnx", ".ort"),
        start=rb"\x08(?!...TFL3)|....ORTM",
        backends="*ExecutionProvider",
    ),
    Runtime(
        name="litert",
        title="LiteRT",
        modules=("ai_edge_litert",),
        suffixes=(".tflite",),
        start=rb"....TFL3",
        backends="litert",
    ),
    Runtime(
        name="openvino",
        title="OpenVINO",
        modules=("openvino", "onnx"),
        suffixes=(".onnx", ".xml"),
        start=rb"\x08(?!...TFL3)|(\xef\xbb\xbf)?\s*<(\?xml|net)",
        backends="openvino",
    ),
]


def of_backend(backend: str) -> Runtime | None:
    return next((r for r in RUNTIMES if fnmatch.fnmatchcase(backend, r.backends)), None)


def find(name: str) -> Runtime:
    for runtime in RUNTIMES:
        if runtime.name == name.lower():
            return runtime
    raise Error(f'"{name}" is not one of: {", ".join(runtime.name for runtime in RUNTIMES)}')


def choose(path: StrPath, name: str | None = None) -> Runtime:
    """The named runtime if it takes the file, or with no name the one to run it in."""
    try:
        able = [runtime for runtime in RUNTIMES if runtime.takes(path)]
    except OSError as error:
        raise Error(f"{path}: {error.strerror}", Code.IO) from None
    if not able:
        kinds = ", ".join(dict.fromkeys(s for runtime in RUNTIMES for s in runtime.suffixes))
        raise Error(f"{path}: not a model of a kind that exectime runs ({kinds})", Code.FORMAT)
    if not name:
        return next(filter(Runtime.is_installed, able), able[0])
    if find(name) not in able:
        message = f"{path}: {find(name).title} does not take this kind of file; {able[0].name} does"
        raise Error(message, Code.UNSUPPORTED)
    return find(name)
