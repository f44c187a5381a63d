"""An option is one field, from which its keyword, its flag and its checks follow."""

import inspect
import sys
import time
from argparse import ArgumentParser
from dataclasses import dataclass
from typing import Literal

import pytest

import xdsl_xnnpack
from xdsl_xnnpack import CompileOptions
from xdsl_xnnpack.base import progress
from xdsl_xnnpack.driver.cli import flags
from xdsl_xnnpack.targets.options import described, option


def test_a_new_field_is_a_checked_keyword_and_a_flag(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class More(CompileOptions):
        tile_order: Literal["rows", "columns"] = option("rows", "Which [way](tuning.md) tiles go. Rarely matters.")
        unroll: int = option(4, "How far loops are unrolled.")

    monkeypatch.setattr(flags, "CompileOptions", More)
    flags.add_flags(parser := ArgumentParser())
    assert "which way tiles go; default: rows" in " ".join(parser.format_help().split())
    assert flags.keywords(parser.parse_args([])) == {}
    options = More.of(flags.keywords(parser.parse_args(["--tile-order", "columns", "--unroll", "2"])))
    assert (options.tile_order, options.unroll, options.given) == ("columns", 2, {"tile_order", "unroll"})
    with pytest.raises(ValueError, match="tile_order must be one of 'rows', 'columns'"):
        More.of({"tile_order": "spiral"})


@pytest.mark.parametrize("function", [xdsl_xnnpack.compile, xdsl_xnnpack.import_model])
def test_the_signature_shows_each_field(function):
    defaults = {name: each.default for name, each in list(inspect.signature(function).parameters.items())[3:]}
    assert defaults == {each.name: each.default for each, _ in described(CompileOptions)}


def test_a_misspelt_keyword_suggests_the_near_one(net):
    with pytest.raises(TypeError, match="no option 'quantise'; did you mean 'quantize'"):
        xdsl_xnnpack.compile(net, quantise="int4")


def test_functions_see_each_step(folder):
    shown, seen = [], []
    xdsl_xnnpack.compile("model.pt2", progress=shown.append, after_pass=lambda name, module: seen.append(name))
    assert (shown[0], shown[-1], seen[0], seen[-1]) == ("reading model.pt2", "emit", "import", "partition")


def test_long_work_writes_plain_lines_to_a_pipe(monkeypatch, capfd):
    monkeypatch.setattr(progress, "_PIPE_SECONDS", 0.01)
    assert not sys.stderr.isatty()
    with progress.Progress("rounding [red]"):
        while not (lines := capfd.readouterr().err).endswith("\n"):
            time.sleep(0.01)
    assert lines.startswith("xdsl-xnnpack: ") and " s: rounding [red]\n" in lines and "\x1b" not in lines
