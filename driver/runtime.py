"""`load`: a .pte on the stock ExecuTorch runtime, called like the model that it came from."""

from __future__ import annotations

import gc
import io
import mmap
import os
import sys
import threading
import weakref
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from .pte import Plan, read_plans
from .signatures import Signature

_STDERR = threading.RLock()


def load(file: str | os.PathLike[str] | bytes, *, threads: int | None = None) -> Model:
    """Load a .pte from a path or from its bytes.

    `threads` sets the runtime's thread pool, which all models of the process share. By default it stays as it is.
    """
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise ValueError(f"threads must be a positive integer, not {threads!r}")
    if not isinstance(file, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"expected the path or the bytes of a .pte, such as result.buffer; got a {type(file).__name__}")
    return Model(os.fspath(file) if isinstance(file, str | os.PathLike) else bytes(file), threads)


class Model:
    """Calling it calls `forward`. Each method is an attribute, and an entry of `methods`."""

    def __init__(self, file: str | bytes, threads: int | None = None, **options: Any):
        name = file if isinstance(file, str) else "the buffer"
        try:
            plans = _plans(file)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        runtime = binding()
        with _Explained(ValueError, f"{name}: the runtime cannot load this file"):
            _set_threads(threads)
            read = runtime._load_program if isinstance(file, str) else runtime._load_program_from_buffer
            program = read(file, program_verification=runtime.Verification.InternalConsistency, **options)
        self._loaded = _Loaded(name, file, program, plans)
        self._loaded.load_methods()
        self.methods = {plan.name: Method(self._loaded, Signature(plan.name, plan.signature)) for plan in plans}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "forward" not in self.methods:
            raise TypeError(f"the model has no forward; call one of its methods: {', '.join(self.methods)}")
        return self.methods["forward"](*args, **kwargs)

    def __getattr__(self, name: str) -> Method:
        methods = self.__dict__.get("methods", {})
        if name not in methods:
            raise AttributeError(f"the model has no method {name!r}; it has {', '.join(methods)}")
        return methods[name]

    def __repr__(self) -> str:
        return f"<Model {'; '.join(str(each.signature) for each in self.methods.values())}>"

    def reset(self) -> None:
        """Put every buffer that the model writes, such as a KV cache, back to its initial value."""
        if self._loaded.stateful:
            self._loaded.load_methods()


class Method:
    def __init__(self, loaded: _Loaded, signature: Signature):
        self._loaded, self.signature = loaded, signature

    def __repr__(self) -> str:
        return f"<Method {self.signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signature = self.signature
        flat = signature.flatten(args, kwargs)
        results = self._execute(flat)
        for index, result in zip(signature.written, results):
            flat[index].detach().copy_(result)
        return signature.nest(results[len(signature.written) :])

    def _execute(self, flat: Sequence[Any]) -> list[Any]:
        """As the file does it: flat inputs; written inputs and then flat outputs."""
        inputs, name = self.signature.prepare(flat), self.signature.method
        if not self._loaded.methods:
            self._loaded.load_methods()
        # A string can only be the one that was fixed at export, and the runtime takes none.
        inputs = [None if isinstance(each, str) else each for each in inputs]
        with _Explained(RuntimeError, f"{name} failed in the runtime"):
            return self._loaded.methods[name](inputs)


class _Loaded:
    """The runtime's objects. Its methods point into the program and the bytes without keeping them alive."""

    live: ClassVar[weakref.WeakSet[_Loaded]] = weakref.WeakSet()

    def __init__(self, name: str, file: str | bytes, program: Any, plans: list[Plan]):
        self.methods: dict[str, Any] = {}
        self.name, self.program, self.file, self.plans = name, program, file, plans
        self.stateful = any(plan.signature["stateful"] for plan in plans)
        self.live.add(self)

    def load_methods(self) -> None:
        """All at once: they share their memory, and loading one writes its initial state there."""
        self.methods = {}
        with _Explained(ValueError, f"{self.name}: the runtime cannot load this file"):
            self.methods = {plan.name: self.program.load_method(plan.name) for plan in self.plans}

    def __del__(self) -> None:
        self.methods = {}


def _set_threads(count: int | None) -> None:
    """A method that was loaded with the old pool would hang, so all are dropped, and load again when called."""
    if count is None or count == binding()._threadpool_get_thread_count():
        return
    if _Loaded.live:
        gc.collect()
    for each in _Loaded.live:
        if each.stateful:
            raise ValueError(
                f"all models share one thread pool, and changing it to {count} threads would reset the state of a "
                f"model that is loaded ({each.name}); delete that model first, or load both with the same threads"
            )
    for each in _Loaded.live:
        each.methods = {}
    binding()._unsafe_reset_threadpool(count)


@cache
def binding() -> Any:
    """The extension module behind executorch.runtime, which would import ExecuTorch's whole compiler first."""
    return import_module(f"executorch.extension.pybindings.{'portable_lib' if os.name == 'nt' else '_C'}")


def _plans(file: str | bytes) -> list[Plan]:
    if isinstance(file, bytes):
        return read_plans(file)
    with open(file, "rb") as stream:
        if not os.fstat(stream.fileno()).st_size:
            return read_plans(b"")
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return read_plans(data)


class _Explained:
    """The runtime's exceptions hold only a code. The reason goes to sys.stderr, and is noise when all goes well."""

    def __init__(self, kind: type[Exception], heading: str):
        self._kind, self._heading = kind, heading

    def __enter__(self) -> None:
        _STDERR.acquire()
        self._original, self._log = sys.stderr, io.StringIO()
        sys.stderr = self._log

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        sys.stderr = self._original
        _STDERR.release()
        if isinstance(error, RuntimeError):
            reasons = [line for line in self._log.getvalue().splitlines() if " with type id " not in line]
            raise self._kind("\n".join([f"{self._heading}: {error}", *reasons])) from None
