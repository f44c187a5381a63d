"""One line on a terminal that says what is going on and for how long. It is gone when the work ends."""

import shutil
import sys
import threading
import time
from typing import Self

_INTERVAL = 0.2
_BAR_WIDTH = 20


def bar(done: int, total: int) -> str:
    return f"[{'#' * (_BAR_WIDTH * done // total):.<{_BAR_WIDTH}}]"


class Progress:
    def __init__(self, activity: str):
        self._activity, self._start = activity, time.monotonic()
        self._terminal = sys.stderr
        self._warnings: list[str] = []
        self._done = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __call__(self, activity: str) -> None:
        self._activity = activity

    def warn(self, message: str) -> None:
        """Shown once the line is gone, whether or not the work succeeds."""
        self._warnings.append(message)

    def __enter__(self) -> Self:
        if self._terminal.isatty():
            self._ticker.start()
        return self

    def end(self) -> None:
        """Takes the line away, for output that cannot wait."""
        self._done.set()
        if self._ticker.is_alive():
            self._ticker.join()

    def __exit__(self, *exception: object) -> None:
        self.end()
        for message in self._warnings:
            print(f"xdsl-xnnpack: warning: {message}", file=self._terminal)

    def _tick(self) -> None:
        width = shutil.get_terminal_size().columns - 1
        while not self._done.wait(_INTERVAL):
            line = f"{time.monotonic() - self._start:5.1f} s  {self._activity}"
            print(f"\r{line:{width}.{width}}", end="", file=self._terminal, flush=True)
        print(f"\r{'':{width}}\r", end="", file=self._terminal, flush=True)
