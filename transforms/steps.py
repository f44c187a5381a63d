"""Running passes one after another, and what is left behind when one crashes."""

import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..base.errors import CompileError
from ..ir.text import check_ir, context, save_ir
from .rewrite.passes import CompilerPass
from .rewrite.stock import RewritePatternPass


@dataclass(frozen=True)
class Step:
    transform: ModulePass
    foreign: bool = False
    """Whether it came through `passes=`."""

    @property
    def name(self) -> str:
        return self.transform.name

    def apply(self, module: ModuleOp) -> None:
        if isinstance(self.transform, CompilerPass) and not self.foreign:
            return self.transform.run(module)
        self.transform.apply(context(), module)
        try:
            check_ir(module)
        except CompileError as error:
            raise CompileError(f"after the pass {self.name}, {error}") from None

    def command(self, file: str) -> list[str]:
        """The words that run it alone on a file."""
        spec = self.name if isinstance(self.transform, RewritePatternPass) else self.transform.spec()
        return ["xdsl-opt", file, "-p", str(spec)]


def transformed(make: Callable[[], ModuleOp], steps: Sequence[Step]) -> ModuleOp:
    """The module from `make`, after the steps."""
    module = make()
    for count, step in enumerate(steps):
        try:
            step.apply(module)
        except Exception as error:
            leave_reproducer(error, make, steps[:count], step)
            raise
    return module


def leave_reproducer(error: Exception, make: Callable[[], ModuleOp], earlier: Sequence[Step], step: Step) -> None:
    """For a bug in a step: writes the IR that it got, and notes on the error how to replay it.

    A copy before every step would slow down each compile, so that IR is made again.
    """
    if isinstance(error, CompileError):
        return
    error.add_note(f"in the pass {step.name}")
    try:
        module = make()
        for each in earlier:
            each.apply(module)
        path = Path(tempfile.mkdtemp(prefix="xdsl-xnnpack-"), "crash.mlir")
        save_ir(module, path)
    except Exception as failure:  # nothing may hide the crash itself
        error.add_note(f"the IR before it could not be written: {failure}")
    else:
        error.add_note(f"the IR before it is in {path}, with the weights beside it; to replay the crash:")
        error.add_note(f"  {shlex.join(step.command(str(path)))}")
