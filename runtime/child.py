"""The runtime in a process of its own, so that a file that crashes it is a finding and not the end."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from .signatures import Calls


class RuntimeFailure(Exception):
    """The runtime refused the file, failed on it, or died."""


class Child:
    """Starts at once, so that it imports torch while the parent works, and again after a crash."""

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self._file, self._log = Path(self._folder.name, "model.pte"), Path(self._folder.name, "log")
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

    def run(self, buffer: bytes, calls: dict[str, Calls]) -> dict[str, Calls]:
        """The flat results of each call. Each method starts from the initial state."""
        assert self._process.stdin and self._process.stdout
        self._file.write_bytes(buffer)  # some faults of lifetime show only in a file that is loaded from a path
        self._log.write_bytes(b"")
        try:
            pickle.dump((str(self._file), calls), self._process.stdin)
            self._process.stdin.flush()
            outcome = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            outcome = f"it died with exit code {self._process.wait()}"
            self._stop()
            self._start()
        if isinstance(outcome, str):
            raise RuntimeFailure("\n".join([outcome, *self._log.read_text(errors="replace").splitlines()[-5:]]))
        return outcome


def _results(path: str, calls: dict[str, Calls]) -> dict[str, Calls]:
    from .model import load

    model, results = load(path, threads=1), {}
    for name, inputs in calls.items():
        if results:
            model.reset()
        results[name] = [list(model.methods[name]._execute(flat)) for flat in inputs]
    return results


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        outcome: Any
        try:
            outcome = _results(*pickle.load(sys.stdin.buffer))
        except (RuntimeError, ValueError, TypeError) as error:
            outcome = str(error)
        pickle.dump(outcome, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
