"""The runtime in a process of its own, so that a file that crashes it is a finding and not the end."""

import itertools
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from .runnable import BuiltLibrary, Runnable
from .signatures import Calls

_LEAST_ROUNDS = 7
File = Runnable | BuiltLibrary | bytes
_Saved = tuple[str, Path | None] | BuiltLibrary
"""The paths of a .pte and of its kernels, or a C library."""


class RuntimeFailure(Exception):
    """The runtime refused the file, failed on it, or died."""


class Child:
    """Starts at once, so that it imports torch while the parent works, and again after a crash."""

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> None:
        with self._log.open("ab") as log:
            # Without -P, a file in the working directory could stand in for a library.
            command = [sys.executable, "-P", "-W", "ignore", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)

    def _stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def run(self, file: File, calls: dict[str, Calls]) -> dict[str, Calls]:
        """The flat results of each call. Each method starts from the initial state."""
        return self._ask("results", [file], calls)

    def run_in_order(self, file: File, calls: Sequence[tuple[str, list[Any]]]) -> Calls:
        """Likewise for calls of any methods, which pass their state on."""
        return self._ask("results in order", [file], calls)

    def time(self, files: Sequence[File], inputs: dict[str, list[Any]], seconds: float) -> list[float]:
        """For each file, the median seconds that one call of each method takes on one thread."""
        return self._ask("times", files, inputs, seconds)

    def time_kernels(
        self, files: Sequence[File], inputs: dict[str, list[Any]], seconds: float
    ) -> list[dict[tuple[int, int], float]]:
        """For each file, the median nanoseconds of each generated kernel, by its entry and step."""
        return self._ask("times of kernels", files, inputs, seconds)

    def _ask(self, request: str, files: Sequence[File], *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        paths = [self._saved(each, f"model-{index}.pte") for index, each in enumerate(files)]
        self._log.write_bytes(b"")
        try:
            pickle.dump((request, paths, *arguments), self._process.stdin)
            self._process.stdin.flush()
            outcome = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            outcome = f"it died with exit code {self._process.wait()}"
            self._stop()
            self._start()
        if isinstance(outcome, str):
            raise RuntimeFailure("\n".join([outcome, *self._log.read_text(errors="replace").splitlines()[-5:]]))
        return outcome

    def _saved(self, file: File, name: str) -> _Saved:
        """Some faults of lifetime show only in a file that is loaded from a path."""
        if isinstance(file, BuiltLibrary):
            return file
        buffer, kernels = file if isinstance(file, Runnable) else Runnable(file)
        (path := Path(self._folder.name, name)).write_bytes(buffer)
        return str(path), kernels and kernels.absolute()


def _load(saved: _Saved) -> Any:
    from .c_library import LoadedLibrary
    from .model import load

    if isinstance(saved, BuiltLibrary):
        return LoadedLibrary(saved)
    path, kernels = saved
    return load(path, threads=1, kernels=kernels)


def _results(paths: list[_Saved], calls: dict[str, Calls]) -> dict[str, Calls]:
    model, results = _load(*paths), {}
    for name, inputs in calls.items():
        if results:
            model.reset()
        results[name] = [list(model.methods[name]._execute(flat)) for flat in inputs]
    return results


def _results_in_order(paths: list[_Saved], calls: Sequence[tuple[str, list[Any]]]) -> Calls:
    model = _load(*paths)
    return [list(model.methods[name]._execute(flat)) for name, flat in calls]


def _turns(models: list[Any], seconds: float) -> Iterator[tuple[int, Any]]:
    """The files take turns, so that a change in the machine's speed hits all alike."""
    deadline = time.perf_counter() + seconds
    for count in itertools.count():
        if count >= _LEAST_ROUNDS and time.perf_counter() > deadline:
            return
        yield from enumerate(models)


def _call_each(model: Any, inputs: dict[str, list[Any]]) -> None:
    for name, flat in inputs.items():
        model.methods[name]._execute(flat)


def _times(paths: list[_Saved], inputs: dict[str, list[Any]], seconds: float) -> list[float]:
    samples: list[list[float]] = [[] for _ in paths]
    for at, model in _turns(list(map(_load, paths)), seconds):
        start = time.perf_counter()
        _call_each(model, inputs)
        samples[at].append(time.perf_counter() - start)
    return list(map(statistics.median, samples))


def _times_of_kernels(
    paths: list[_Saved], inputs: dict[str, list[Any]], seconds: float
) -> list[dict[tuple[int, int], float]]:
    from .kernel_library import timed

    samples = [defaultdict[tuple[int, int], list[int]](list) for _ in paths]
    for at, model in _turns(list(map(_load, paths)), seconds):
        _call_each(model, inputs)  # the other file has emptied the caches
        with timed(model._loaded.contents.kernels_digest) as times:
            _call_each(model, inputs)
        for entry, step, nanoseconds in times:
            samples[at][entry, step].append(nanoseconds)
    return [{place: statistics.median(times) for place, times in each.items()} for each in samples]


_REQUESTS = {
    "results": _results,
    "results in order": _results_in_order,
    "times": _times,
    "times of kernels": _times_of_kernels,
}


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        outcome: Any
        try:
            request, *arguments = pickle.load(sys.stdin.buffer)
            outcome = _REQUESTS[request](*arguments)
        except (RuntimeError, ValueError, TypeError) as error:
            outcome = str(error)
        pickle.dump(outcome, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
