"""What long work is doing, on standard error: one passing line on a terminal, and a line now and then in a pipe."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Self

Show = Callable[[str], object]
"""Is told each step of the work."""

_TERMINAL_SECONDS, _PIPE_SECONDS = 0.2, 15.0
"""Between two updates. Work that ends sooner shows nothing."""


def silent(activity: str) -> None:
    pass


class Countdown:
    """Shows how much of a piece of work is done, and how long the rest will take at the pace so far."""

    def __init__(self, show: Show, activity: str, total: float):
        self._show, self._activity, self._total = show, activity, total
        self._done, self._start = 0.0, time.monotonic()
        show(activity)

    def advance(self, amount: float = 1) -> None:
        self._done = min(self._done + amount, self._total)
        if self._done:
            left = (time.monotonic() - self._start) * (self._total / self._done - 1)
            estimate = f"{left / 60:.0f} min" if left > 100 else f"{left:.0f} s"
            self._show(f"{self._activity}: {self._done / self._total:.0%}, about {estimate} left")


class Progress:
    def __init__(self, activity: str):
        self._activity, self._start = activity, time.monotonic()
        self._stream = sys.stderr
        self._warnings: list[str] = []
        self._done = threading.Event()
        self._ticker = threading.Thread(target=self._draw if self._stream.isatty() else self._log, daemon=True)

    def __call__(self, activity: str) -> None:
        self._activity = activity

    def warn(self, message: str) -> None:
        """Shown once the line is gone, whether or not the work succeeds."""
        self._warnings.append(message)

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def end(self) -> None:
        """Takes the line away, for output that cannot wait."""
        self._done.set()
        self._ticker.join()

    def __exit__(self, *exception: object) -> None:
        self.end()
        for message in self._warnings:
            print(f"xdsl-xnnpack: warning: {message}", file=self._stream)

    def _log(self) -> None:
        while not self._done.wait(_PIPE_SECONDS):
            self._stream.write(f"xdsl-xnnpack: {time.monotonic() - self._start:.0f} s: {self._activity}\n")

    def _draw(self) -> None:
        if self._done.wait(_TERMINAL_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        console = Console(file=self._stream)
        with Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        ) as live:
            while not self._done.is_set():
                line = f"{time.monotonic() - self._start:5.1f} s  {self._activity}"
                live.update(Text(line, no_wrap=True, overflow="ellipsis"), refresh=True)
                self._done.wait(_TERMINAL_SECONDS)
