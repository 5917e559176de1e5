"""What --threads, --provider and --option do to a session."""

from __future__ import annotations

import importlib
import mmap
import os
import pkgutil
import re
from collections.abc import Callable
from typing import Any

import onnxruntime

from ..._native import Code, Error
from ..interface import Setup
from .runtime import CPU, quiet_options

_SWITCHES = {"true": "1", "on": "1", "yes": "1", "false": "0", "off": "0", "no": "0"}
_SHORT_KEYS = dict.fromkeys(("spinning", "allow_spinning"), "session.intra_op.allow_spinning")
_registered: set[str] = set()


def _switch(value: str) -> bool:
    value = _SWITCHES.get(value.lower(), value)
    if value not in ("0", "1"):
        raise ValueError("it is not true or false")
    return value == "1"


def _member(kind: Any) -> Callable[[str], object]:
    """ORT_ENABLE_BASIC may also be written enable_basic, basic or 1."""

    def read(value: str) -> object:
        members = {n.lower().removeprefix("ort_"): m for n, m in kind.__members__.items()}
        wanted = value.lower().removeprefix("ort_")
        for name, member in members.items():
            if wanted in (name, name.removeprefix("enable_"), str(member.value)):
                return member
        raise ValueError(f"it is not one of: {', '.join(members)}")

    return read


# Of SessionOptions, with the way to read each.
_ATTRIBUTES: dict[str, Callable[[str], object]] = {
    "graph_optimization_level": _member(onnxruntime.GraphOptimizationLevel),
    "execution_mode": _member(onnxruntime.ExecutionMode),
    "execution_order": _member(onnxruntime.ExecutionOrder),
    "inter_op_num_threads": int,
    "enable_cpu_mem_arena": _switch,
    "enable_mem_pattern": _switch,
    "enable_mem_reuse": _switch,
    "use_deterministic_compute": _switch,
}


def is_session_option(key: str) -> bool:
    return key in _ATTRIBUTES or key in _SHORT_KEYS or bool(re.match(r"\w+\.\w", key))


def is_config_key(key: str) -> bool:
    """ONNX Runtime takes any key in silence, and lists none. So look for it in its library."""
    library = onnxruntime.capi.onnxruntime_pybind11_state.__file__
    with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return key.startswith("ep.") or content.find(os.fsencode(key) + b"\0") >= 0


def _register_plugins() -> None:
    """A plugin provider is a package of its own, such as onnxruntime-ep-webgpu."""
    if not any(map(os.path.exists, ("/dev/dri", "/dev/nvidiactl"))):
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    found = {m.name for m in pkgutil.iter_modules() if m.name.startswith("onnxruntime_ep_")}
    for name in sorted(found - _registered):
        library = importlib.import_module(name).get_library_path()
        _registered.add(name)
        onnxruntime.register_execution_provider_library(name, library)


def _is_cpu(device: Any) -> bool:
    return bool(device.device.type.name == "CPU")


def find_provider(name: str) -> tuple[str, Any]:
    """The full name of a provider, from "cuda" or the like, and its device if it is a plugin."""
    wanted = (name.lower(), f"{name.lower()}executionprovider")
    built_in: list[str] = onnxruntime.get_available_providers()
    devices = []
    if hasattr(onnxruntime, "get_ep_devices"):
        if _registered or not any(provider.lower() in wanted for provider in built_in):
            _register_plugins()
        if _registered:
            devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name != CPU]
    # Of a provider's devices, the first that is no CPU wins.
    devices = sorted(devices, key=_is_cpu)[::-1]
    known = dict.fromkeys(built_in) | {device.ep_name: device for device in devices}
    for provider, device in known.items():
        if provider.lower() in wanted:
            return provider, device
    idle = "".join(f"; {plugin} found no device" for plugin in _registered if not devices)
    message = f'this ONNX Runtime has no provider "{name}": it has {", ".join(known)}{idle}'
    raise Error(message, Code.UNSUPPORTED)


class Configuration:
    """An option is an attribute of SessionOptions, an entry of the session's configuration, which
    has a dot in its key, or else an option of the provider."""

    def __init__(self, setup: Setup) -> None:
        self._threads = setup.threads
        self.provider, self._plugin = find_provider(setup.provider or CPU)
        if self._plugin and "WebGpu" in self.provider and _is_cpu(self._plugin):
            setup.warn("WebGPU found no GPU, so it runs in software")
        self._attributes: dict[str, object] = {}
        self._entries: dict[str, str] = {}
        self._provider_options: dict[str, str] = {}
        for key, value in setup.options.items():
            try:
                self._take(_SHORT_KEYS.get(key, key), value, setup.warn)
            except ValueError as error:
                raise Error(f"the option {key}={value}: {error}") from None

    def _take(self, key: str, value: str, warn: Callable[[str], object]) -> None:
        if key in _ATTRIBUTES:
            self._attributes[key] = _ATTRIBUTES[key](value)
        elif key.endswith(".allow_spinning"):
            self._entries[key] = str(int(_switch(value)))
        elif is_session_option(key):
            self._entries[key] = _SWITCHES.get(value.lower(), value)
        elif key == "intra_op_num_threads":
            raise ValueError("use --threads")
        elif self.provider != CPU:
            self._provider_options[key] = value
        else:
            raise ValueError(
                f"ONNX Runtime takes {', '.join(_ATTRIBUTES)}, spinning, and the entries of a "
                "session's configuration, such as session.disable_prepacking"
            )
        if key in self._entries and not is_config_key(key):
            warn(f'this ONNX Runtime seems not to know "{key}", and would then ignore it')

    def options(self) -> Any:
        options = quiet_options(self._threads)
        for name, value in self._attributes.items():
            setattr(options, name, value)
        for key, value in self._entries.items():
            options.add_session_config_entry(key, value)
        if self._plugin:
            options.add_provider_for_devices([self._plugin], self._provider_options)
        return options

    def open(self, source: str | bytes, options: Any) -> Any:
        """A session under `options()`, which never falls back to another provider."""
        providers = None if self._plugin else [(self.provider, self._provider_options)]
        session = onnxruntime.InferenceSession(source, options, providers, enable_fallback=False)
        if self.provider not in session.get_providers():
            raise Error(f"{self.provider} is installed, but did not start", Code.UNSUPPORTED)
        return session
