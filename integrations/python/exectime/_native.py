"""libexectime through ctypes, which releases the GIL for every call."""

from __future__ import annotations

import ctypes
import enum
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_type_hints

_PACKAGE = Path(__file__).parent
# A wheel carries its libraries. `meson install` puts the package in LIBDIR/exectime/python.
LIBRARY_FOLDER = _PACKAGE / "lib" if (_PACKAGE / "lib").is_dir() else _PACKAGE.parents[2]
INCLUDE_FOLDER = _PACKAGE / "include"

_library = ctypes.CDLL(str(LIBRARY_FOLDER / "libexectime.so.2"))
_libc = ctypes.CDLL(None)

NO_WARMUP = 2**64 - 1

StrPath = str | os.PathLike[str]
Record = TypeVar("Record")
Self = TypeVar("Self", bound="Resource")

# The fields of a record, each with its type in C.
Bool = Annotated[bool, ctypes.c_bool]
Count = Annotated[int, ctypes.c_uint64]
Number = Annotated[int, c_size_t]
Ns = Annotated[int, ctypes.c_int64]
Real = Annotated[float, ctypes.c_double]
Text = Annotated[str, c_char_p]
MaybeText = Annotated[str | None, c_char_p]
Basis = Annotated[str, c_int]


class Code(enum.IntEnum):
    """The kinds of error, as in exectime/status.h."""

    ARGUMENT = 1
    MEMORY = 2
    IO = 3
    FORMAT = 4
    VERSION = 5
    LIMIT = 6
    UNSUPPORTED = 7
    AMBIGUOUS = 8
    CONFLICT = 9
    TIMER = 10
    TIMEOUT = 11


class Error(Exception):
    """What any call raises when it fails. The message names the file, the place and the cause."""

    def __init__(self, message: str, code: Code = Code.ARGUMENT) -> None:
        super().__init__(message)
        self.code = code


def encode(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a NUL character")
    return encoded


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def convert(kind: Any, value: Any) -> Any:
    """ctypes would cut a number that does not fit, and takes no str. C takes an optional number
    by its address."""
    if kind is c_char_p and value is not None:
        return encode(value)
    if kind is POINTER(ctypes.c_double) and value is not None:
        return ctypes.pointer(ctypes.c_double(value))
    if kind in (ctypes.c_int64, ctypes.c_uint64, c_size_t) and kind(value).value != value:
        raise Error(f"{value} is out of range")
    return value


def function(name: str, result: Any, *kinds: Any) -> Callable[..., Any]:
    native = ctypes.CFUNCTYPE(result, *kinds)((f"exectime_{name}", _library))
    if all(kind is c_void_p for kind in kinds):
        return native
    return lambda *arguments: native(*map(convert, kinds, arguments))


_status_code = function("status_code", c_int, c_void_p)
_status_message = function("status_message", c_char_p, c_void_p)
_status_free = function("status_free", None, c_void_p)
basis_name = function("basis_name", c_char_p, c_int)
VERSION = decode(function("version", c_char_p)())


def check(status: int | None) -> None:
    """Raises and frees an exectime_status, unless it is NULL."""
    if status:
        error = Error(decode(_status_message(status)), Code(_status_code(status)))
        _status_free(status)
        raise error


def fallible(name: str, *kinds: Any) -> Callable[..., None]:
    """A function that returns a status."""
    native = function(name, c_void_p, *kinds)
    return lambda *arguments: check(native(*arguments))


class Pointer(c_void_p):
    """A handle, freed once nothing uses it: no call in progress, and no handle made from it."""

    # The collector finalizes the objects of a cycle in any order. A reference that it cannot see
    # keeps what a handle needs out of that cycle.
    _hold = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))
    _let_go = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_DecRef", ctypes.pythonapi))

    def __init__(self, free: Callable[[c_void_p], None], *needs: object) -> None:
        self._free = free
        self._needs = needs
        self._hold(needs)

    def __del__(self) -> None:
        if self.value:
            self._free(self)
        self._let_go(self._needs)


def constructor(name: str, free: str, *kinds: Any) -> Callable[..., Pointer]:
    """A function whose last argument gets a new handle. `needs` must outlive that."""
    make = fallible(name, *kinds, c_void_p)
    release = function(free, None, c_void_p)

    def construct(*arguments: Any, needs: object = None) -> Pointer:
        pointer = Pointer(release, needs)
        make(*arguments, byref(pointer))
        return pointer

    return construct


class Resource:
    """Owns a handle."""

    _pointer: Pointer | None = None

    @property
    def native(self) -> Pointer:
        if self._pointer is None:
            raise Error(f"the {type(self).__name__.lower()} is closed")
        return self._pointer

    @property
    def handle(self) -> int:
        """The address of the C object, for an extension of your own."""
        return self.native.value or 0

    def close(self) -> None:
        self._pointer = None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


# Every mirror of a C struct, by its name there, so that a test can check them against the headers.
LAYOUTS: dict[str, Any] = {}


def element(c_name: str, /, **fields: Any) -> Any:
    """Declares a struct of a fixed size, as in an array, and returns its class."""
    LAYOUTS[c_name] = type(c_name, (ctypes.Structure,), {"_fields_": list(fields.items())})
    return LAYOUTS[c_name]


def struct(c_name: str, /, **fields: Any) -> Callable[..., Any]:
    """Declares a struct that begins with its size, and returns the function that fills one."""
    layout = element(c_name, struct_size=c_size_t, **fields)

    def fill(**values: Any) -> Any:
        given = {key: convert(fields[key], v) for key, v in values.items() if v is not None}
        return layout(ctypes.sizeof(layout), **given)

    return fill


def reader(c_name: str, record: Callable[..., Record]) -> Callable[[int], Record]:
    """Declares the struct that a TypedDict describes, and returns the function that reads one."""
    hints = get_type_hints(record, include_extras=True)
    struct(c_name, **{key: hint.__metadata__[0] for key, hint in hints.items()})

    def read(address: int) -> Record:
        native = LAYOUTS[c_name].from_address(address)
        row = {key: getattr(native, key) for key in hints}
        if "basis" in row:
            row["basis"] = basis_name(row["basis"])
        return cast(Record, {k: decode(v) if isinstance(v, bytes) else v for k, v in row.items()})

    return read


def empty(c_name: str) -> Any:
    """A struct for C to fill."""
    return LAYOUTS[c_name](ctypes.sizeof(LAYOUTS[c_name]))


def numbered(get: Callable[[Any, int], Any], handle: Any) -> Iterable[Any]:
    """What a getter returns for 0, 1 and so on, until NULL."""
    number = 0
    while address := get(handle, number):
        yield address
        number += 1


def array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


Texts = POINTER(c_char_p)


def texts(items: Iterable[StrPath]) -> Any:
    if isinstance(items, str):
        raise TypeError(f"a list of texts is needed, such as [{items!r}]")
    return array(c_char_p, [encode(item) for item in items])


def pairs(items: Mapping[str, object] | None) -> Any:
    return texts(f"{key}={value}" for key, value in (items or {}).items())


class Callbacks:
    """A block in which C may call Python. The first exception is raised again at its end."""

    def __init__(self) -> None:
        self._raised: BaseException | None = None
        self._kept: list[object] = []

    def wrap(self, call: Callable[..., object] | None, *kinds: Any, stops: bool = False) -> Any:
        """`kinds` follow the `user` argument. With `stops`, C expects a status."""

        def guarded(_user: object, *arguments: Any) -> int | None:
            try:
                if call and not self._raised:
                    call(*(decode(a) if isinstance(a, bytes) else a for a in arguments))
            except BaseException as error:
                self._raised = error
            return _stop(Code.ARGUMENT, "stopped") if stops and self._raised else None

        if not call:
            return None
        native = ctypes.CFUNCTYPE(c_void_p if stops else None, c_void_p, *kinds)(guarded)
        self._kept.append(native)
        return ctypes.cast(native, c_void_p)

    def __enter__(self) -> Callbacks:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._raised:
            raise self._raised from None


_stop: Callable[[int, str], int] = function("status_new", c_void_p, c_int, c_char_p)
_libc.open_memstream.restype = c_void_p


def written(write: Callable[[c_void_p], None]) -> str:
    """What a call writes to a FILE."""
    text, size = c_void_p(), c_size_t()
    stream = c_void_p(_libc.open_memstream(byref(text), byref(size)))
    if not stream:
        raise MemoryError
    try:
        try:
            write(stream)
        finally:
            _libc.fclose(stream)
        return decode(ctypes.string_at(text, size.value))
    finally:
        _libc.free(text)


def warmup_count(count: int | None) -> int:
    """In C, 0 asks for the default."""
    return 0 if count is None else count or NO_WARMUP
