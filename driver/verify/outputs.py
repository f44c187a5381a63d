"""Comparing a file's outputs with those of eager PyTorch, or of the interpreter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...base.errors import MismatchError
from ...base.progress import Show
from ...decide.programs import runs_here
from ...dialects import dtypes, gen
from ...dialects.prim.constant import blob_of
from ...dialects.types import dtype, is_tensor
from ...interpreter import Machine
from ...ir.methods import methods
from ...ir.settings import options_of
from ...reports.eager import Eager
from ...reports.wording import counted
from ...runtime.child import Child, RuntimeFailure
from ...runtime.inputs import calls_by_method, copied, made_up
from ...runtime.pte import read_contents, signatures_of
from ...runtime.releases import require_installed_runtime
from ...runtime.signatures import Calls, Signature
from ..job import Built
from .bisection import Investigation, Reproducer
from .distance import worst
from .probes import rounds
from .quantized import QuantizedCheck
from .shipped import shipped

Run = Callable[[Sequence[Any]], list[Any]]

FLOAT_TOLERANCE = 1e-4
HALF_TOLERANCES = {dtypes.F16: 1e-2, dtypes.BF16: 5e-2}
_MOST_INTERPRETED_FLOPS = 10**7


@dataclass(frozen=True)
class Verification:
    error: float
    """The largest difference, over the largest magnitude of the same output."""
    tolerance: float
    reference: str
    calls: int
    quantized_nodes: int = 0
    """How many were each compared to one step. `error` is then that of the float work between them."""
    tokens: int = 0
    same_tokens: int = 0
    """For a recipe that generates: so many of transformers' greedy tokens were compared, and were the file's too."""
    library: str | None = None
    library_error: float = 0.0
    """For a recipe that does not generate: its own library, and the error against that, from the raw input on."""
    subject: str = "the runtime"

    def __str__(self) -> str:
        measured = f"error {self.error:.1e} in {counted(self.calls, 'call')}"
        if self.quantized_nodes:
            measured = f"{counted(self.quantized_nodes, 'quantized node')} to one step, and elsewhere {measured}"
        lines = [f"{self.subject} matches {self.reference}: {measured} (tolerance {self.tolerance:.2g})"]
        if self.tokens:
            lines.append(f"it picks {self.same_tokens} of transformers' {counted(self.tokens, 'greedy token')}")
        if self.library:
            lines.append(f"from the raw input on, its error against {self.library} is {self.library_error:.1e}")
        return "\n".join(lines)


def compare_outputs(
    built: Built, inputs: Any, tolerance: float | None, reproducer: Reproducer, child: Child, progress: Show
) -> Verification:
    """A model that came as IR, or that was quantized here, is held against the interpreter on its first IR."""
    source, buffer, file = built.job.source, built.emitted.program, shipped(built)
    quantized = built.quantized.module if built.quantized else None
    contents = read_contents(buffer)
    require_installed_runtime(contents)
    plans = {plan.name: plan for plan in contents.plans}
    signatures = signatures_of(buffer)
    if inputs is None:
        examples = source.example_inputs()
        calls = {name: [examples.get(name) or made_up(signatures[name])] for name in plans}
    else:
        calls = calls_by_method(inputs, list(plans))
    calls = {name: [copied(signatures[name].prepare(flat)) for flat in each] for name, each in calls.items()}
    remaining = built.job.pipeline.lowering
    programs = {} if quantized else source.programs
    reference = "eager PyTorch" if programs else f"the interpreter on the {'quantized' if quantized else 'given'} IR"

    progress("importing the model again, as the reference")
    start = quantized or built.job.start()
    _require_interpretable(start)
    functions = {each.sym_name.data: each for each in methods(start)}

    if any(map(rounds, functions.values())):  # each node is then run by itself on the runtime, also for a C library
        built.require_runs_here()

    def model(name: str) -> Run:
        return Eager(programs[name], functions[name]) if name in programs else _interpreted(start, name)

    twice = {name for name, plan in plans.items() if inputs is None and plan.signature["stateful"]}
    expected: dict[str, Calls] = {}
    for name, given in calls.items():
        progress(f"running {name} on {reference}: {counted(len(given), 'call')}")
        expected[name] = _expected(model(name), given, again=name in twice)
    tolerance = _usual_tolerance(start) if tolerance is None else tolerance
    nodewise = QuantizedCheck(start, remaining, tolerance, child, reproducer)

    largest, nodes, subject = 0.0, 0, "the C library" if built.c_library else "the runtime"
    for name, given in calls.items():
        progress(f"running {name} on {subject}: {counted(len(given), 'call')}")
        allowed, flipped, is_rounded = tolerance, set[int](), rounds(functions[name])
        try:
            got = child.run(file, {name: given})[name]
            if is_rounded:
                progress(f"comparing each quantized node of {name}")
                agreement, allowed, flipped = nodewise.run(name, given)
                largest, nodes = max(largest, agreement.error), nodes + agreement.nodes
        except MismatchError as mismatch:
            raise MismatchError(f"{source.path}: {mismatch}" if source.path else str(mismatch)) from None
        except RuntimeFailure as failure:
            finding = f"{name} fails on {subject}: {failure}"
        else:
            error, call, index = worst(got, expected[name], flipped)
            largest = largest if is_rounded else max(largest, error)
            if error <= allowed:
                continue
            finding = _finding(signatures[name], reference, error, allowed, call, index)
        investigation = Investigation(start, remaining, name, given, expected[name], allowed, child, progress)
        can_trace = runs_here(options_of(built.module)) or not built.c_library
        message = "\n".join([finding, *(investigation.findings(programs.get(name), reproducer) if can_trace else ())])
        raise MismatchError(f"{source.path}: {message}" if source.path else message)
    return Verification(largest, tolerance, reference, sum(map(len, calls.values())), nodes, subject=subject)


def _require_interpretable(module: ModuleOp) -> None:
    calls = [op for method in methods(module) for op in method.walk() if isinstance(op, gen.Call)]
    if sum(each.about.entries["flops"] for each in calls) > _MOST_INTERPRETED_FLOPS:
        raise ValueError(
            "this IR's kernels are loops already, which the interpreter is too slow to run as the reference; "
            "verify the model, or IR from before lower-kernels-to-loops"
        )


def _interpreted(module: ModuleOp, method: str) -> Run:
    machine = Machine(module)
    return lambda flat: machine(*flat, method=method)


def _expected(run: Run, calls: Calls, again: bool) -> Calls:
    """With `again`, adds a second call to `calls` if the model takes one: only that shows a wrong write to state."""
    results = []
    for flat in [*calls, *calls[: int(again)]]:
        try:
            results.append(run(flat))
        except (RuntimeError, IndexError) as error:
            if len(results) < len(calls):
                raise ValueError(f"the model itself fails on these inputs: {error}") from error
    calls += calls[: len(results) - len(calls)]
    return results


def _usual_tolerance(module: ModuleOp) -> float:
    """Constants in bf16, such as the scales of 4-bit weights, are widened exactly."""
    values = [value for op in module.walk() for value in (op.args if isinstance(op, FuncOp) else op.results)]
    types = {
        dtype(value) for value in values if is_tensor(value) and not (blob_of(value) and dtype(value) is dtypes.BF16)
    }
    return max([FLOAT_TOLERANCE, *(HALF_TOLERANCES.get(each, 0) for each in types)])


def _finding(signature: Signature, reference: str, error: float, tolerance: float, call: int, index: int) -> str:
    written = signature.written
    what = f"output {index - len(written)}"
    if index < len(written):
        what = f"the written input {signature.inputs[written[index]].name}"
    how = f"by {error:.2g} (tolerance {tolerance:.2g})"
    if math.isinf(error):
        how = "in its shape, or in values that must be exact (integers, NaN or infinity)"
    return f"{what} of {signature.method}{f', in call {call + 1},' if call else ''} differs from {reference} {how}"
