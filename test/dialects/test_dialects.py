"""What lit cannot say about the dialects: that its cases are complete, and that ops.txt agrees with torch."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from xdsl.ir import Block
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack.dialects import aten, dtypes, gen, prim, xnnpack
from xdsl_xnnpack.dialects.constants import literals
from xdsl_xnnpack.dialects.constants.blob import Blob
from xdsl_xnnpack.dialects.types import Layout, tensor_type
from xdsl_xnnpack.ir import torch_bridge

ROOT = Path(__file__).parents[1]
CONTEXT = xDSLOptMain(args=[]).ctx


def test_every_op_has_a_round_trip():
    """Any lit case of a transform counts, so that a new op needs no second one."""
    texts = {path: path.read_text("utf-8") for path in ROOT.rglob("*.mlir")}
    cases = [text for path, text in texts.items() if "RUN: XDSL_ROUNDTRIP" in text or "transforms" in path.parts]
    modules = [Parser(CONTEXT, chunk).parse_module() for text in cases for chunk in text.split("// -----")]
    for module in modules:
        Printer(generic := io.StringIO(), print_generic_format=True).print_op(module)
        assert str(Parser(CONTEXT, generic.getvalue()).parse_module()) == str(module)
    registered = {op.name for dialect in (aten.Aten, gen.Gen, prim.Prim, xnnpack.Xnnpack) for op in dialect.operations}
    assert sorted(registered - {op.name for module in modules for op in module.walk()}) == []


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=lambda each: each.name)
def test_constants_read_back_bit_for_bit(dtype):
    """Every value of a type of one byte, and random bits of the others."""
    raw = np.arange(256) if dtype.itemsize == 1 else np.random.default_rng(0).integers(0, 256, 4096 * dtype.itemsize)
    blob = Blob.of((raw % 2 if dtype is dtypes.BOOL else raw).astype(np.uint8).view(dtype.numpy))
    nested = literals.parse_nested(Parser(CONTEXT, literals.format_array(blob)))
    assert literals.to_blob(nested, Layout(blob.shape, dtype)).raw().tobytes() == blob.raw().tobytes()


def test_schemas_are_those_of_the_installed_torch():
    ours = [f"{op.short_name}({op.signature}) -> {', '.join(op.returns)}" for op in aten.OPS.values()]
    assert ours == [torch_bridge.schema_line(op.name) for op in aten.OPS.values()]


def test_the_runtime_has_every_kernel():
    code = "from executorch.runtime import Runtime; print(*Runtime.get().operator_registry.operator_names)"
    registry = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    kernels = {f"aten::{op.kernel.name}" for op in aten.OPS.values() if op.kernel}
    assert sorted(kernels - set(registry)) == []


@pytest.mark.parametrize("op", [op for op in aten.OPS.values() if op.kernel], ids=lambda op: op.short_name)
def test_kernel_arguments_follow_the_out_variant(op):
    schema = torch_bridge.overload_of(f"aten.{op.kernel.name}")._schema
    inputs = [each.name for each in schema.arguments if not each.is_out]
    assert len(op.kernel.arguments) == len(inputs)
    for ours, theirs in zip(op.kernel.arguments, inputs):
        assert ours == theirs if ours in op.parameters else theirs in torch_bridge.IGNORED_ARGUMENTS
    outputs = len(schema.arguments) - len(inputs)
    assert outputs == (len(op.returns) if op.returns[0].startswith("tensor") else 0)


def test_xdsl_opt_on_text_needs_no_torch_and_warns_of_nothing():
    case = ROOT / "transforms" / "decompose" / "variance.mlir"
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", str(case), "-p", "remove-getitem,decompose-var"]
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert "aten.mean.dim" in done.stdout
    imported = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert "xdsl_xnnpack" in imported
    assert not imported & {"torch", "executorch", "flatbuffers", "ml_dtypes"}
    assert [line for line in done.stderr.splitlines() if not line.startswith("import time:")] == []


def test_a_sum_commutes_only_without_alpha():
    x, y = Block(arg_types=[tensor_type([2], dtypes.F32)] * 2).args
    ops = [
        aten.AddTensor.make([x.type], x, y),
        aten.AddTensor.make([x.type], x, y, 2),
        aten.SubTensor.make([x.type], x, y),
    ]
    assert [op.commutes for op in ops] == [True, False, False]
