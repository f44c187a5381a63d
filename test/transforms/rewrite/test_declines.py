"""A pattern declines through its guards, which can say why. Falling off its end is a bug."""

import io
import re
from contextlib import redirect_stdout

import pytest
import torch
from torch import nn
from xdsl.xdsl_opt_main import xDSLOptMain

import xdsl_xnnpack
from xdsl_xnnpack.base.errors import PatternError
from xdsl_xnnpack.dialects import aten
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns, matched, producer, require

MODEL, X = nn.Sequential(nn.ReLU()), torch.randn(4)


def compile_with(*tried, **keywords):
    patterns = Patterns()
    for pattern in tried:
        patterns.on(aten.Relu)(pattern)
    mine = type("Mine", (PatternPass,), {"name": "mine", "patterns": patterns})
    return xdsl_xnnpack.compile(MODEL, (X,), passes=[mine()], **keywords)


def with_a_reason(op, b):
    require(False, "the moon is full")


def without_one(op, b):
    matched(producer(op.input, aten.Sqrt))


def place_of(pattern):
    return re.escape(f"(test_declines.py:{pattern.__code__.co_firstlineno + 1})")


def test_returning_none_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(PatternError, match=r"of mine failed on aten\.relu .* it returned None; return the new value"):
        compile_with(lambda op, b: None)
    (before,) = tmp_path.glob("*/crash.mlir")
    assert "aten.relu" in before.read_text()


def test_each_decline_is_printed_with_its_reason_and_place(capsys):
    compile_with(with_a_reason, without_one, print_declines=True)
    first, second = (line for line in capsys.readouterr().err.splitlines() if line.startswith("mine: "))
    op = r"declines %\w+ = aten\.relu at .* in 0"
    assert re.fullmatch(rf"mine: with_a_reason {op}: the moon is full {place_of(with_a_reason)}", first)
    assert re.fullmatch(rf"mine: without_one {op}: matched\(producer.*Sqrt\)\) {place_of(without_one)}", second)


def test_printing_is_off_by_default_and_changes_no_file(capsys):
    quiet = compile_with(with_a_reason).buffer
    assert "declines" not in capsys.readouterr().err
    assert compile_with(with_a_reason, print_declines=True).buffer == quiet


@pytest.mark.parametrize("name", ["convert-aten-to-xnnpack", "aten-to-xnnpack-pipeline"])
def test_xdsl_opt_prints_declines_and_the_ir_does_not_keep_the_option(name, tmp_path, capsys):
    text = "func.func @forward(%x: T) -> T {\n %y = aten.tanh %x : T\n return %y : T\n}"
    (file := tmp_path / "tanh.mlir").write_text(text.replace(" T", " tensor<4xf64>"))
    with redirect_stdout(ir := io.StringIO()):
        xDSLOptMain(args=[str(file), "-p", f"{name}{{print_declines=true}}"]).run()
    line = r"convert-aten-to-xnnpack: \w+ declines %y = aten\.tanh.*: XNNPACK does not do this in f64 \(\w+\.py:\d+\)"
    assert re.search(line, capsys.readouterr().err)
    assert "aten.tanh" in ir.getvalue() and "print_declines" not in ir.getvalue()
