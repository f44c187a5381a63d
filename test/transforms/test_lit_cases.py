"""The lit cases again, in process: each rewrite must keep the numbers, and each pattern and guard needs a case."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest
import torch
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

from support import lit_coverage
from support.compare import assert_close, with_same_nonfinite
from support.devices import DEVICES
from support.runtime import run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.base.errors import Declined, require
from xdsl_xnnpack.dialects import sizes
from xdsl_xnnpack.dialects.gen.kernels import SCHEDULE
from xdsl_xnnpack.dialects.types import BoolType, FloatType, IntType, dtype, is_tensor, shape
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.ir import methods
from xdsl_xnnpack.ir.torch_bridge import to_torch_dtype
from xdsl_xnnpack.transforms.rewrite import matched

ROOT = Path(__file__).parents[1]
RUN = re.compile(r"^// RUN: xdsl-opt %s ([^|]*?) *\| *filecheck", re.MULTILINE)
ROUNDING = ("calibration", "low_precision", "quantization")
"""These folders have numeric tests of their own."""
COMPILED = sorted(
    path
    for path in (ROOT / "transforms").rglob("*.mlir")
    if path.stem not in ("refusals", "integers", "quantized") and path.parent.name not in ROUNDING
)
REFUSED = {
    *("dropout_in_training_stays", "batch_norm_in_training_stays", "dropout_in_attention_stays"),
    *("complex_input_stays", "padding_with_a_real_number_stays", "a_function_without_a_formula_stays"),
    *("index_that_is_a_size_stays", "constant_index_out_of_range_stays", "batch_norm_whose_statistics_are_used_stays"),
}
"""The cases that neither XNNPACK nor a kernel can run."""
INEXACT = {
    "each_row_gets_a_scale": 1 / 255,  # half a step in each of two factors
    "groups_of_two": 2 / 127,  # in float, the layer takes its input unrounded
    "the_input_and_the_weight_turn_alike": 2 / 127,  # the input is rounded to 8 bits
    "a_width_without_blocks_gets_eight_bits": 2 / 127,
}
"""The tolerances of the cases whose results a pass may change by more than f32's rounding."""


def runs():
    """Each file with the arguments of each of its plain runs of passes."""
    for path in sorted(ROOT.rglob("*.mlir")):
        for arguments in map(shlex.split, RUN.findall(path.read_text("utf-8"))):
            if "-p" in arguments and not any(each == "-t" or each.endswith("-diagnostics") for each in arguments):
                yield pytest.param(path, arguments, id=f"{path.relative_to(ROOT)} {' '.join(arguments)}")


def rewritten(path, arguments):
    """Each module of a file, before and after the passes."""
    tool, text = xDSLOptMain(args=arguments), path.read_text("utf-8")
    for chunk in text.split("// -----") if "--split-input-file" in arguments else [text]:
        before, after = (Parser(tool.ctx, chunk, str(path)).parse_module() for _ in range(2))
        tool.apply_passes(after)
        after.verify()
        yield before, after


def example(type, large):
    """Integers are 0 or 1, and a number known only at run time is 1, so that they are valid indices and axes."""

    def least(symbol):
        """XNNPACK's products take a size of 0 only where data can cause it."""
        return symbol.low if symbol.name.startswith("u") else max(symbol.low, 1)

    def size(dim):
        chosen = {each.name: int(min(each.high, each.low + 3) if large else least(each)) for each in sizes.symbols(dim)}
        return sizes.substitute(dim, chosen)

    if is_tensor(type):
        dims, element = [size(dim) for dim in shape(type)], to_torch_dtype(dtype(type))
        if element.is_complex:
            return torch.randn(dims, dtype=element)
        return (torch.randn(dims) * (3 if large else 1) if dtype(type).is_float else torch.randint(2, dims)).to(element)
    if isinstance(type, IntType):
        return 1 if type.data is None else size(type.data)
    return {FloatType: 0.5, BoolType: large}[type.__class__]


def calls(method):
    """Several, so that state, both branches of a cond and two sizes take part."""
    torch.manual_seed(0)
    return [[example(type, large) for type in method.function_type.inputs] for large in (False, True, False, True)]


def results(module, method):
    machine = Machine(module)
    return [machine(*inputs, method=method.sym_name.data) for inputs in calls(method)]


@pytest.mark.parametrize(("path", "arguments"), runs())
def test_passes_keep_the_numbers(path, arguments):
    for before, after in rewritten(path, arguments):
        for method in methods.methods(before):
            tolerance = INEXACT.get(method.sym_name.data)
            for got, want in zip(results(after, method), results(before, method)):
                assert_close(got, want, tolerance, where=f"@{method.sym_name.data}")


@pytest.mark.parametrize("path", COMPILED, ids=lambda path: str(path.relative_to(ROOT)))
def test_cases_and_near_misses_compile_and_run(path, device):
    """What one pass leaves, a later one or a kernel must take."""
    options = f'runtime="{DEVICES[device].runtime}" target="{DEVICES[device].target}"'
    tool, failures = xDSLOptMain(args=["-p", f"aten-to-xnnpack-pipeline{{{options}}}"]), []
    for method in methods.methods(Parser(tool.ctx, path.read_text("utf-8")).parse_module()):
        name, signature = method.sym_name.data, method.function_type
        if not all(map(is_tensor, (*signature.inputs, *signature.outputs))) or "aten.rand" in str(method):
            continue
        module = ModuleOp([method.clone()])
        if name in REFUSED:
            with pytest.raises(CompileError):
                tool.apply_passes(module)
            continue
        expected = results(module, method)
        try:
            tool.apply_passes(module)
            found = run_file(emit(module), [(name, inputs) for inputs in calls(method)])
            for got, want in zip(found, expected):
                assert_close(list(map(with_same_nonfinite, got, want)), want)
        except (AssertionError, CompileError, RuntimeError) as error:
            failures.append(f"@{name}: {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("path", sorted((ROOT / "transforms/kernels").glob("*.mlir")), ids=lambda path: path.name)
def test_cases_and_near_misses_run_with_generated_kernels(path, device):
    """The methods of a file share a library. They have their schedules chosen anew, for the device."""
    options = f'runtime="{DEVICES[device].runtime}" target="{DEVICES[device].target}" kernels="generated"'
    tool = xDSLOptMain(args=["-p", f"aten-to-xnnpack-pipeline{{{options}}}"])
    chunks = (Parser(tool.ctx, each).parse_module() for each in path.read_text("utf-8").split("// -----"))
    cases = [each for chunk in chunks for each in methods.methods(chunk) if all(map(is_tensor, each.args))]
    module = ModuleOp([each.clone() for each in cases])
    for op in module.walk():
        op.attributes.pop(SCHEDULE, None)
    named = [(each.sym_name.data, inputs) for each in cases for inputs in calls(each)]
    expected = [Machine(module)(*inputs, method=name) for name, inputs in named]
    tool.apply_passes(module)
    found = run_file(emit(module), named, libraries=[Kernels.of(module).built()])
    for (name, _), got, want in zip(named, found, expected, strict=True):
        assert_close(got, want, where=f"@{name}")


def test_every_pattern_fires_and_every_guard_trips_in_some_case():
    coverage = lit_coverage.measure()
    assert len(coverage.patterns) > 100 and len(coverage.guards) > 100
    missing = [f"no lit case for {pattern}" for pattern in sorted(coverage.patterns - coverage.fired)]
    missing += [f"no near miss for {guard}" for guard in coverage.untripped]
    assert not missing, "\n".join(missing)


def test_each_call_of_a_guard_counts_by_itself():
    source = textwrap.dedent("""
        def require_even(n):
            require(n % 2 == 0, "it is odd")

        def pattern(n):
            require_even(matched(n)), require_even(n // 2)
            if n > 8:
                raise Declined
            if n > 4:
                raise Declined("it is large")
    """)
    coverage = lit_coverage.Coverage(lit_coverage.find_guards({"pattern.py": source}))
    names = {"Declined": Declined, "matched": matched, "require": require}
    exec(compile(source, "pattern.py", "exec"), names)

    def untripped_after(n):
        with lit_coverage.recording_declines(coverage.declined_at), pytest.raises(Declined):
            names["pattern"](n)
        return [guard.source for guard in coverage.untripped]

    large = "raise Declined('it is large')"
    assert untripped_after(2) == ["matched(n)", "require_even(matched(n))", "raise Declined", large]
    assert untripped_after(0) == ["require_even(matched(n))", "raise Declined", large]
    assert untripped_after(12) == ["require_even(matched(n))", large]
    assert untripped_after(8) == ["require_even(matched(n))"]
