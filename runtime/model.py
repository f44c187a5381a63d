"""`load`: a .pte on the stock ExecuTorch runtime, called like the model that it came from."""

from __future__ import annotations

import gc
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from . import internals, kernel_library
from .pte import read_contents, read_debug_file, read_file, require_weights
from .releases import installed_runtime, require_installed_runtime
from .signatures import Signature

_LOADING = threading.RLock()
"""The switch for the weights cache and the thread pool belong to the whole process."""
_COPY_BLOCK = 1 << 20


def load(
    file: str | os.PathLike[str] | bytes,
    *,
    threads: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    kernels: str | os.PathLike[str] | None = None,
) -> Model:
    """Load a .pte from a path or from its bytes, with XNNPACK's weights cache on, as a phone has it.

    `threads` sets the runtime's thread pool, which all models of the process share. By default it stays as it is.
    `weights` is the .ptd of a program that has its weights apart, if that is no longer where it was saved.
    `kernels` is the folder that was saved with a file with generated kernels, or the library in it. That is native
    code, which runs in this process, so it is never looked for.
    """
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise ValueError(f"threads must be a positive integer, not {threads!r}")
    if not isinstance(file, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"expected the path or the bytes of a .pte, such as result.buffer; got a {type(file).__name__}")
    return Model(os.fspath(file) if isinstance(file, str | os.PathLike) else bytes(file), threads, weights, kernels)


class Model:
    """Calling it calls `forward`. Each method is an attribute, and an entry of `methods`."""

    def __init__(
        self,
        file: str | bytes,
        threads: int | None = None,
        weights: str | os.PathLike[str] | None = None,
        kernels: str | os.PathLike[str] | None = None,
        **options: Any,
    ):
        self._loaded = _Loaded(file, threads, weights, None if kernels is None else Path(kernels), options)
        plans = self._loaded.contents.plans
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
            self._loaded.load()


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
        program = self._loaded.program or self._loaded.load()
        # A string can only be the one that was fixed at export, and the runtime takes none.
        inputs = [None if isinstance(each, str) else each for each in inputs]
        with _Explained(RuntimeError, f"{name} failed in the runtime", self._failed_assertion):
            return program.load_method(name).execute(inputs)

    def _failed_assertion(self, log: str) -> str | None:
        message = self.signature.failed_assertion(log)
        return message and f"{self.signature.method} failed: {message}"


class _Loaded:
    """A file, and the runtime's program for it, which owns the methods and their memory."""

    live: ClassVar[weakref.WeakSet[_Loaded]] = weakref.WeakSet()

    def __init__(
        self,
        file: str | bytes,
        threads: int | None,
        weights: str | os.PathLike[str] | None,
        kernels: Path | None,
        options: dict[str, Any],
    ):
        self.name = file if isinstance(file, str) else "the buffer"
        self.program: Any = None
        self._source = self._private_copy(file) if isinstance(file, str) else file
        self._options = options
        try:
            self.contents = read_file(self._source) if isinstance(self._source, str) else read_contents(self._source)
            require_installed_runtime(self.contents)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        self.weights = Path(weights) if weights else self._weights_of(file)
        if self.weights:
            self._options = {**options, "data_path": self._private_copy(os.fspath(self.weights))}
            require_weights(self.contents, self._options["data_path"], os.fspath(self.weights))
        self.stateful = any(plan.signature["stateful"] for plan in self.contents.plans)
        self._runtime = installed_runtime()
        with _LOADING:
            kernel_library.register(kernels, self.contents.kernels_digest, self.name)
        with _LOADING, _Explained(ValueError, f"{self.name}: the runtime cannot load this file"):
            _set_threads(threads)
        self.load()
        self.live.add(self)

    def _weights_of(self, file: str | bytes) -> Path | None:
        """Where the debug file says that they were saved, or else beside the program."""
        if not (name := self.contents.weights):
            return None
        if isinstance(file, str):
            saved_at = None
            with suppress(ValueError, OSError):
                saved_at = (found := read_debug_file(Path(file))) and found.weights
            for way in filter(None, (saved_at, name)):
                if (path := Path(file).parent / way).is_file():
                    return path
        raise ValueError(f"{self.name}: its weights are in {name}, which is not beside it; name that as `weights`")

    def _private_copy(self, path: str) -> str:
        """The runtime maps its files, so it would see them change, and crash if they were cut short."""
        if os.name == "nt":  # which lets nobody write to a mapped file
            return path
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with open(path, "rb") as original:
            try:
                shutil.copyfileobj(original, copy, _COPY_BLOCK)
                copy.seek(0)
            except OSError as error:
                cause = f"cannot copy it to {tempfile.gettempdir()}, to load it from there: {error.strerror}"
                raise OSError(error.errno, cause, path) from error
        return f"/dev/fd/{copy.fileno()}"

    def load(self) -> Any:
        """A new program, whose memory starts as zeros, and all its methods, each of which writes its initial state."""
        if any(kernel.startswith("llama::") for plan in self.contents.plans for kernel in plan.kernels):
            import_module("executorch.extension.llm.custom_ops.custom_ops")  # which registers them
        with (
            _LOADING,
            _Explained(ValueError, f"{self.name}: the runtime cannot load this file"),
            internals.weights_cache(not self.contents.needs_cache_off),
        ):
            program = self._runtime.load_program(self._source, **self._options)
            for plan in self.contents.plans:
                program.load_method(plan.name)
        self.program = program
        return program


def _set_threads(count: int | None) -> None:
    """A method that was loaded with the old pool would hang, so all are dropped, and load again when called."""
    if count is None or count == internals.thread_count():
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
        each.program = None
    internals.set_thread_count(count)


class _Explained(internals.KeptLog):
    """The runtime's exceptions hold only a code. The reason is in its log."""

    def __init__(self, kind: type[Exception], heading: str, known: Callable[[str], str | None] = lambda log: None):
        """`known` gives a better message for a log, where it can."""
        self._kind, self._heading, self._known = kind, heading, known

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        if isinstance(error := exception[1], RuntimeError):
            log = self.lines()
            if message := self._known("\n".join(log)):
                raise self._kind(message) from None
            reasons = [line for line in log if " with type id " not in line]
            raise self._kind("\n".join([f"{self._heading}: {error}", *reasons])) from None
