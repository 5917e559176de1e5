"""Compiles the callback against the PyTorch that is loaded, which has no stable ABI for it."""

from __future__ import annotations

import functools
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from exectime import _native

from .timer import Unavailable

_HERE = Path(__file__).parent
_HEADERS = [_native.INCLUDE_FOLDER / f"exectime/{name}.h" for name in ("cuda", "op", "samples")]
_PATIENCE_S = 300


def _flags() -> list[str]:
    installed = Path(torch.__file__).parent
    return [
        "-std=c++20" if torch.__version__ >= (2, 12) else "-std=c++17",
        *["-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-w"],
        # As PyTorch itself was built: without it, RecordFunction has another layout.
        "-DNDEBUG",
        "-DPYTORCH_VERSION={}{:0>2}".format(*torch.__version__.split(".")),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        f"-I{_native.INCLUDE_FOLDER}",
        f"-I{installed / 'include'}",
        # conda keeps PyTorch's headers here.
        f"-idirafter{Path(sys.prefix, 'include')}",
        str(_HERE / "callback.cc"),
        str(_native.LIBRARY_FOLDER / "libexectime.so.2"),
        *[f"-L{installed / 'lib'}", "-ltorch_cpu", "-lc10", "-ldl", "-pthread"],
    ]


def _compile(flags: list[str], library: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        made = Path(folder, library.name)
        print(
            "exectime: compiling its callback for this PyTorch, once", file=sys.stderr, flush=True
        )
        try:
            result = subprocess.run(
                [*compiler, *flags, "-o", made],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PATIENCE_S,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            message = f"there is no C++ compiler that works ({error}): install g++, or set CXX"
            raise Unavailable(message) from error
        if result.returncode or not made.exists():
            causes = [line for line in result.stderr.splitlines() if "error" in line]
            cause = causes[0][:300] if causes else f"exit status {result.returncode}"
            raise Unavailable(f"{compiler[0]} could not compile the callback ({cause})")
        with made.open("ab") as file:
            file.write(hashlib.sha256(made.read_bytes()).digest())
        made.replace(library)


def _is_whole(library: Path) -> bool:
    """Loading a file that was cut short would crash, so each ends with its own hash."""
    content = library.read_bytes() if library.is_file() else b""
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


@functools.cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="exectime-")


def callback_library() -> Path:
    """From the user's cache, where the first call for each PyTorch and exectime puts it."""
    flags = _flags()
    digest = hashlib.sha256(
        repr((flags, torch.__version__, torch.version.git_version, _native.VERSION)).encode()
    )
    for source in [_HERE / "callback.cc", *sorted(_HERE.glob("*.hpp")), *_HEADERS]:
        digest.update(source.read_bytes())
    name = f"torch-callback-{digest.hexdigest()[:16]}.so"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "exectime")
    for folder in (cache, None):
        try:
            library = Path(folder or _private_folder().name, name)
            if not _is_whole(library):
                library.parent.mkdir(parents=True, exist_ok=True)
                _compile(flags, library)
        except OSError:
            continue
        return library
    raise Unavailable(f"neither {cache} nor a temporary folder can be written: set XDG_CACHE_HOME")
