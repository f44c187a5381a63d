"""The two settings of ExecuTorch that have no public interface in Python: its threads and its weights cache."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_GET_OPTION = "_ZN10executorch7runtime10get_optionEPKcNS0_4SpanINS0_13BackendOptionEEE"
_SET_OPTION = "_ZN10executorch7runtime10set_optionEPKcNS0_4SpanINS0_13BackendOptionEEE"
"""The C++ functions `executorch::runtime::get_option` and `set_option`, which take a backend's name and a span."""


class _BoolOption(ctypes.Structure):
    """A `BackendOption`: a key, and a variant of 256 bytes whose alternative 0 is a bool."""

    _fields_ = (
        ("key", ctypes.c_char * 64),
        ("value", ctypes.c_bool),
        ("other_alternatives", ctypes.c_char * 255),
        ("alternative", ctypes.c_uint32),
    )


def thread_count() -> int:
    return _portable_lib()._threadpool_get_thread_count()


def set_thread_count(count: int) -> None:
    """A method that was loaded before keeps the old pool, and would hang."""
    _portable_lib()._unsafe_reset_threadpool(count)


def weights_cache_enabled() -> bool:
    return _exchange(_GET_OPTION, False)


@contextmanager
def weights_cache(enabled: bool) -> Iterator[None]:
    """Sets whether the methods that are loaded meanwhile use XNNPACK's weights cache."""
    if os.name == "nt":  # this wheel does not export the runtime's functions, so its cache stays off
        yield
        return
    before = weights_cache_enabled()
    _exchange(_SET_OPTION, enabled)
    try:
        yield
    finally:
        _exchange(_SET_OPTION, before)


def _exchange(function: str, value: bool) -> bool:
    """The symbol lies in a library that the extension module depends on."""
    library = ctypes.CDLL(import_module("executorch.extension.pybindings._C").__file__)
    option = _BoolOption(b"weight_cache_enabled", value)
    if code := library[function](b"XnnpackBackend", ctypes.byref(option), ctypes.c_size_t(1)):
        raise RuntimeError(f"the XNNPACK backend refused the option for its weights cache with the code {code:#x}")
    return option.value


def _portable_lib() -> Any:
    return import_module("executorch.extension.pybindings.portable_lib")
