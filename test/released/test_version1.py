"""Version 1 of the formats still opens. The files in Inputs/ are the output of 0.1; never write them again."""

from pathlib import Path

import pytest
import torch

import xdsl_xnnpack
from support import assert_close, run_file
from xdsl_xnnpack.driver.cli import main

INPUTS = Path(__file__).with_name("Inputs")
PTE = INPUTS / "version1.pte"


def one_step(x):
    """The model adds this to a buffer that starts at zero, and returns twice the buffer."""
    weight = (torch.arange(16 * 24) % 7 - 3.0).reshape(16, 24) / 8
    return (x @ weight.T).tanh() + torch.arange(32.0).reshape(2, 16)


def test_the_file_is_right_in_load_beside_a_new_one():
    x, layer = torch.randn(2, 24), torch.nn.Linear(24, 4)
    new = xdsl_xnnpack.load(xdsl_xnnpack.compile(layer, (x,)).buffer, threads=1)
    old = xdsl_xnnpack.load(PTE)
    assert_close([old(x, "sum", None), old(x, "sum", None), new(x)], [2 * one_step(x), 4 * one_step(x), layer(x)])
    old.reset()
    assert_close(old(x, "sum", None), 2 * one_step(x))


@pytest.mark.parametrize("stage", ["imported", "lowered"])
def test_stored_ir_compiles_to_a_file_that_takes_the_same_call(stage):
    x, buffer = torch.randn(2, 24), xdsl_xnnpack.compile(INPUTS / f"version1-{stage}.mlir").buffer
    assert_close(run_file(buffer, [(x, None, None)] * 2), [2 * one_step(x), 4 * one_step(x)])


def test_run_and_verify_say_that_it_is_unsafe_on_a_phone(capsys):
    assert main(["run", str(PTE), "--threads", "1"]) == 0
    ran = capsys.readouterr()
    assert "output: float32[2, 16]" in ran.out
    assert main(["verify", str(PTE)]) == 1
    for message in (ran.err, capsys.readouterr().err):
        assert "version1.pte" in message and "unsafe on a phone" in message and "compile the model again" in message


def test_a_new_file_gets_no_such_warning(tmp_path, capsys):
    xdsl_xnnpack.compile(INPUTS / "version1-lowered.mlir").save(path := tmp_path / "new.pte")
    assert main(["run", str(path), "--threads", "1"]) == 0
    assert "warning" not in capsys.readouterr().err
    assert main(["verify", str(path)]) == 1
    assert "verify takes the .pt2 or .mlir" in capsys.readouterr().err
