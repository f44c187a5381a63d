"""Tracing a wrong result to the first pass and op that went wrong."""

import itertools
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import AssertionFailed, CompileError
from ...decide.programs import has_loops, runnable
from ...dialects import gen
from ...importer.origins import origin_of
from ...interpreter import Machine, interpret
from ...ir.locations import Origin
from ...ir.methods import method_named
from ...ir.text import save_ir
from ...reports.eager import Eager
from ...runtime.child import Child
from ...runtime.inputs import copied, save_tensors
from ...runtime.signatures import Calls
from ...transforms.guards.passes import GuardSpecialValues
from ...transforms.steps import Step
from .distance import distance, worst
from .reproducer import Trace, Window

Reproducer = str | os.PathLike[str] | None
VERIFY = ["xdsl-xnnpack", "verify", "{}", "--inputs", "{inputs}"]
"""It needs no options, as the IR carries them."""


@dataclass(frozen=True)
class Investigation:
    start: ModuleOp
    steps: Sequence[Step]
    method: str
    calls: Calls
    expected: Calls
    tolerance: float
    child: Child
    progress: Callable[[str], object]

    def findings(self, program: ExportedProgram | None, reproducer: Reproducer) -> Iterator[str]:
        """Runs the IR after each pass in the interpreter, and then narrows the culprit's input down to a few ops."""
        self.progress("the results differ; checking the imported IR")
        if program is not None and self._is_wrong(self.start):
            yield "the IR is wrong as soon as it is imported" + self._first_wrong_node(program)
            return
        module = self.start.clone()
        for number, step in enumerate(self.steps, 1):
            self.progress(f"the results differ; checking [{number}/{len(self.steps)}] {step.name}")
            before = module.clone()
            step.apply(module)
            if not has_loops(module) and self._is_wrong(module):
                if step.name == GuardSpecialValues.name and (message := self._failed_assertion(module)):
                    yield f"the file refuses these inputs by design: {message}"
                    break
                yield f"first wrong pass: {step.name}"
                yield from self._narrow(before, self._wrong_after(step), reproducer, step.command("{}"))
                break
        else:
            yield beyond_the_passes(module)
            calls = [op for op in method_named(module, self.method).walk() if isinstance(op, gen.Call)]
            yield from self._narrow(self.start, self._wrong_on_runtime, reproducer, VERIFY, calls)

    def _is_wrong(self, module: ModuleOp) -> bool:
        machine = Machine(module)
        return self._differs(lambda: [machine(*flat, method=self.method) for flat in self.calls], self.expected)

    def _failed_assertion(self, module: ModuleOp) -> str | None:
        machine = Machine(module)
        try:
            for flat in self.calls:
                machine(*flat, method=self.method)
        except Exception as error:  # as in `_differs`
            return str(error) if isinstance(error, AssertionFailed) else None
        return None

    def _differs(self, run: Callable[[], Calls], expected: Calls) -> bool:
        try:
            return worst(run(), expected)[0] > self.tolerance
        except Exception:  # wrong IR can make torch, the interpreter or the runtime raise anything
            return True

    def _wrong_after(self, step: Step) -> Callable[[Window], bool]:
        def fails(window: Window) -> bool:
            module = _transformed(window, [step])
            return module is not None and self._differs(lambda: [interpret(module, *window.inputs)], [window.expected])

        return fails

    def _wrong_on_runtime(self, window: Window) -> bool:
        module = _transformed(window, self.steps)
        if module is None:
            return False
        file, calls = runnable(module), {"forward": [copied(window.inputs)]}
        return self._differs(lambda: self.child.run(file, calls)["forward"], [window.expected])

    def _narrow(
        self,
        module: ModuleOp,
        fails: Callable[[Window], bool],
        reproducer: Reproducer,
        command: list[str],
        kernels: Sequence[gen.Call] = (),
    ) -> Iterator[str]:
        trials = itertools.count(1)

        def tried(window: Window) -> bool:
            self.progress(f"the results differ; looking for the op, trial {next(trials)}")
            return fails(window)

        for count in range(1, len(self.calls) + 1):
            if found := Trace(module, self.method, self.calls[:count]).narrowed(tried):
                window, op = found
                module, inputs = window.module, window.inputs
                yield f"first wrong op: {op.name} at {Origin.of(op)}"
                yield from _kernel_of(op, kernels)
                break
        else:
            inputs = self.calls[0]
            yield "no part of the method shows it alone, so the reproducer is the whole model"
        yield from saved(module, inputs, reproducer, command)

    def _first_wrong_node(self, program: ExportedProgram) -> str:
        """An fx node's result is that of the last op that was made from it."""
        function = method_named(self.start, self.method)
        eager, made, wrong = Eager(program, function), {}, []

        def record(op: Operation, results: tuple[Any, ...]) -> None:
            made[Origin.of(op).node] = results[0] if results else None

        def compare(node: Node, result: Any, seconds: float) -> None:
            ours = made.get(node.name)
            if isinstance(ours, torch.Tensor) and isinstance(result, torch.Tensor) and ours.shape == result.shape:
                wrong.extend([node] if distance(ours, result) > self.tolerance else [])

        machine = Machine(self.start, record)
        for flat in self.calls:
            try:
                machine(*flat, method=self.method)
            except Exception as error:
                return f"; the interpreter fails on it: {error}"
            eager(flat, compare)
        if not wrong:
            return ""
        random = torch.Tag.nondeterministic_seeded in getattr(wrong[0].target, "tags", ())
        note = ", which draws random numbers, so that no two runs agree" if random else ""
        return f"\nfirst wrong op: {str(wrong[0].target).removesuffix('.default')} at {origin_of(wrong[0])}{note}"


def beyond_the_passes(lowered: ModuleOp) -> str:
    if has_loops(lowered):
        return (
            "the IR is right until its kernels become loops, which are too slow to interpret, "
            "so the difference arises in lower-kernels-to-loops, in the C or on the runtime"
        )
    return "the IR is right after every pass, so the difference arises in the file or on the runtime"


def _kernel_of(op: Operation, kernels: Sequence[gen.Call]) -> list[str]:
    """The first that has a part of the op, if any has."""
    origin = Origin.of(op)
    having = (each for each in kernels if origin.node and origin.node in (Origin.at(at).node for at in each.origins))
    return [f"first wrong kernel: {each.function}, of {', '.join(each.about.entries['ops'])}" for each in having][:1]


def saved(module: ModuleOp, inputs: Sequence[Any], reproducer: Reproducer, command: list[str]) -> Iterator[str]:
    """Writes a reproducer, and says where it is and how to run it."""
    path = Path(reproducer or Path(tempfile.mkdtemp(prefix="xdsl-xnnpack-"), "mismatch.mlir"))
    inputs_path = path.with_suffix(".inputs.pt")
    try:
        save_ir(module, path)
        save_tensors(tuple(copied(inputs)), inputs_path)
    except (OSError, CompileError) as error:
        yield f"the reproducer could not be written: {error}"
        return
    yield f"reproducer: {path}, with its inputs in {inputs_path.name}"
    yield "  " + shlex.join({"{}": str(path), "{inputs}": str(inputs_path)}.get(each, each) for each in command)


def _transformed(window: Window, steps: Sequence[Step]) -> ModuleOp | None:
    """None if there is nothing to compare, or if the window lacks something that a pass needs."""
    module = window.module.clone()
    try:
        for step in steps if window.expected else ():
            step.apply(module)
    except CompileError:
        return None
    return module if window.expected else None
