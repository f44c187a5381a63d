"""What `load` needs of ExecuTorch beyond its public interface in Python: threads, the log and the weights cache."""

import ast
import atexit
import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from typing import Any

from .releases import installed_runtime

_BACKEND, _CACHE = "XnnpackBackend", "weight_cache_enabled"

# The C++ functions of these names in `executorch::runtime`. The first two take a backend's name and a span.
_GET_OPTION = "_ZN10executorch7runtime10get_optionEPKcNS0_4SpanINS0_13BackendOptionEEE"
_SET_OPTION = "_ZN10executorch7runtime10set_optionEPKcNS0_4SpanINS0_13BackendOptionEEE"
_GET_PAL_IMPL = "_ZN10executorch7runtime12get_pal_implEv"

_EXPORTS_FUNCTIONS = os.name != "nt"

_TEXT, _SIZE = ctypes.c_char_p, ctypes.c_size_t
_EmitLogMessage = ctypes.PYFUNCTYPE(None, ctypes.c_uint64, ctypes.c_int, _TEXT, _TEXT, _SIZE, _TEXT, _SIZE)
"""Takes the time, the level, the file, the function, the line, the message and its length."""


class _BoolOption(ctypes.Structure):
    """A `BackendOption`: a key, and a variant of 256 bytes whose alternative 0 is a bool."""

    _fields_ = (
        ("key", ctypes.c_char * 64),
        ("value", ctypes.c_bool),
        ("other_alternatives", ctypes.c_char * 255),
        ("alternative", ctypes.c_uint32),
    )


class _PalImpl(ctypes.Structure):
    """The start of the table of functions through which the runtime reaches its platform."""

    _fields_ = (
        ("init", ctypes.c_void_p),
        ("abort", ctypes.c_void_p),
        ("current_ticks", ctypes.c_void_p),
        ("ticks_to_ns_multiplier", ctypes.c_void_p),
        ("emit_log_message", ctypes.c_void_p),
    )


def thread_count() -> int:
    return _portable_lib()._threadpool_get_thread_count()


def set_thread_count(count: int) -> None:
    """A method that was loaded before keeps the old pool, and would hang."""
    _portable_lib()._unsafe_reset_threadpool(count)


def weights_cache_enabled() -> bool:
    if registry := _registry_with_options():
        return registry.get_option(_BACKEND, {_CACHE: False})[_CACHE]
    return _EXPORTS_FUNCTIONS and _exchange(_GET_OPTION, False)


@contextmanager
def weights_cache(enabled: bool) -> Iterator[None]:
    """Sets whether the methods that are loaded meanwhile, by any thread, use XNNPACK's weights cache."""
    before = weights_cache_enabled()
    _set_weights_cache(enabled)
    try:
        yield
    finally:
        _set_weights_cache(before)


def _set_weights_cache(enabled: bool) -> None:
    if registry := _registry_with_options():
        registry.set_option(_BACKEND, {_CACHE: enabled})
    elif _EXPORTS_FUNCTIONS:
        _exchange(_SET_OPTION, enabled)


def _registry_with_options() -> Any:
    """The public way to a backend's options, from ExecuTorch 1.6."""
    registry = installed_runtime().backend_registry
    return registry if hasattr(registry, "set_option") else None


def _exchange(function: str, value: bool) -> bool:
    option = _BoolOption(_CACHE.encode(), value)
    if code := _library()[function](_BACKEND.encode(), ctypes.byref(option), ctypes.c_size_t(1)):
        raise RuntimeError(f"the XNNPACK backend refused the option for its weights cache with the code {code:#x}")
    return option.value


_PARSING = threading.Lock()
"""Python 3.11 can raise SystemError if two threads parse at once."""


class KeptLog:
    """In a `with` block, keeps what the runtime logs on this thread. Outside one, its log goes where it always does."""

    def __enter__(self) -> "KeptLog":
        self._sink, self._printed = _log_sink(), []
        self._sink.write = self._printed.append
        return self

    def __exit__(self, *exception: object) -> None:
        del self._sink.write

    def lines(self) -> list[str]:
        with _PARSING:
            entries = list(map(ast.literal_eval, "".join(self._printed).splitlines()))
        lines = (b"[%s:%d] %s" % (file, line, message) for _, _, file, _, line, message, _ in entries)
        return [each.decode(errors="replace") for each in lines]


class _LogSink(threading.local):
    """A file to which each entry of the log is printed, as a tuple on a line. A `KeptLog` overrides `write`."""

    def __init__(self, pass_on: Any):
        self._pass_on, self._line = pass_on, ""

    def write(self, text: str, /) -> None:
        self._line += text
        if text == "\n":
            entry, self._line = ast.literal_eval(self._line), ""
            self._pass_on(*entry)


@cache
def _log_sink() -> _LogSink:
    """Becomes the runtime's logger, once. Its own way to do that, `register_pal`, would log an error."""
    if not _EXPORTS_FUNCTIONS:
        return _LogSink(None)
    table = ctypes.PYFUNCTYPE(ctypes.POINTER(_PalImpl))((_GET_PAL_IMPL, _library()))().contents
    original = table.emit_log_message
    sink = _LogSink(_EmitLogMessage(original))
    # Only the GIL keeps two threads out of one method. `print` and `list.append` run no bytecode, and so keep it.
    logger = _EmitLogMessage(partial(print, sep=", ", file=sink))
    table.emit_log_message = ctypes.cast(logger, ctypes.c_void_p).value

    @atexit.register
    def restore(kept_alive: object = logger) -> None:
        table.emit_log_message = original

    return sink


def _library() -> ctypes.CDLL:
    """The runtime's functions lie in a library that the extension module depends on."""
    return ctypes.CDLL(import_module("executorch.extension.pybindings._C").__file__)


def _portable_lib() -> Any:
    return import_module("executorch.extension.pybindings.portable_lib")
