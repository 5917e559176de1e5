"""The build backend that pip calls: meson-python, and what it cannot say.

A wheel is built with the system's compiler and libraries. With the setting `portable`, or where the
system lacks one of them, they come from conda-forge, and the wheel runs on glibc 2.28 and later.
"""

import asyncio
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy

Settings = dict[str, Any] | None

MACHINE = platform.machine()
# NVIDIA, ONNX and conda-forge publish nothing for other systems, such as those with musl.
IS_MAINSTREAM = platform.libc_ver()[0] == "glibc" and MACHINE in ("x86_64", "aarch64")
CONDA_PLATFORM = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
GLIBC = "2.28"

# Only their headers and ONNX's schema are used.
HEADERS = [
    "nvidia-cuda-cupti==13.0.85",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-nvtx==13.0.85",
    "onnx>=1.15,<2",
]
TOOLCHAIN = [
    f"gcc_impl_{CONDA_PLATFORM} 13.*",
    f"sysroot_{CONDA_PLATFORM} {GLIBC}.*",
    "json-c",
    "libsqlite",
    "opencl-headers",
    "patchelf",
    "pkg-config",
    "protobuf-c",
    "zlib",
]

get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist


def _system_can_build() -> bool:
    programs = os.environ.get("CC", "cc").split()[0], "pkg-config", "protoc-c"
    query = ["pkg-config", "--exists", "json-c >= 0.15 sqlite3 >= 3.37 zlib libprotobuf-c"]
    return all(map(shutil.which, programs)) and subprocess.call(query) == 0


def _is_portable(settings: Settings) -> bool:
    return "portable" in (settings or {}) or (IS_MAINSTREAM and not _system_can_build())


def _for_meson(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in (settings or {}).items() if key != "portable"}


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return [
        *mesonpy.get_requires_for_build_wheel(_for_meson(config_settings)),
        *(HEADERS if IS_MAINSTREAM else []),
        *(["auditwheel>=6", "py-rattler>=0.15"] if _is_portable(config_settings) else []),
    ]


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return str(mesonpy.build_sdist(sdist_directory, _for_meson(config_settings)))


def _use_toolchain(prefix: Path) -> None:
    import rattler

    async def install() -> None:
        present = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], TOOLCHAIN, virtual_packages=present)
        await rattler.install(records, prefix, show_progress=False)

    print("Fetching a compiler and libraries from conda-forge", file=sys.stderr, flush=True)
    asyncio.run(install())
    tools = prefix / "bin" / f"{MACHINE}-conda-linux-gnu"
    os.environ.update(
        CC=f"{tools}-gcc",
        AR=f"{tools}-ar",
        STRIP=f"{tools}-strip",
        # conda-forge has no uthash, which is only headers.
        CFLAGS=f"-isystem {prefix}/include -idirafter /usr/include",
        LDFLAGS=f"-s -Wl,-rpath,{prefix}/lib",
        PKG_CONFIG_LIBDIR=f"{prefix}/lib/pkgconfig",
        PATH=f"{prefix}/bin:{prefix}/{tools.name}/bin:{os.environ['PATH']}",
    )


def _run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings, portable = _for_meson(config_settings), _is_portable(config_settings)
    onnx = importlib.util.find_spec("onnx")
    if onnx and onnx.origin:
        given = settings.get("setup-args", [])
        own = ["-Donnx=enabled", f"-Donnx_schema={Path(onnx.origin).parent}"]
        settings["setup-args"] = [*own, *([given] if isinstance(given, str) else given)]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if portable:
            _use_toolchain(scratch / "toolchain")
        wheel = scratch / mesonpy.build_wheel(name, settings)
        # The package reaches its library through ctypes, so any Python will do.
        _run("wheel", "tags", "--remove", "--python-tag=py3", "--abi-tag=none", wheel)
        [wheel] = scratch.glob("*.whl")
        if portable:
            tag = f"manylinux_{GLIBC.replace('.', '_')}_{MACHINE}"
            _run(
                "auditwheel", "repair", "--plat", tag, "--only-plat", "-w", scratch / "done", wheel
            )
            [wheel] = scratch.glob("done/*.whl")
        shutil.copy(wheel, wheel_directory)
        return str(wheel.name)
