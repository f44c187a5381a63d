"""The package as a user has it: the wheel's files, its version, and what a type checker makes of it."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from inspect import get_annotations
from pathlib import Path

import pytest

import xdsl_xnnpack
from xdsl_xnnpack.dialects import prim, xnnpack
from xdsl_xnnpack.dialects.schema import SchemaOp

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]

USERS_PATTERNS = """
from typing import assert_type

from xdsl_xnnpack.dialects import aten, prim, xnnpack
from xdsl_xnnpack.dialects.types import Value
from xdsl_xnnpack.transforms.rewrite import Patterns, Rewriter, matched, producer, sole_producer

patterns = Patterns()

@patterns.on(aten.Softshrink)
def fields(op: aten.Softshrink, b: Rewriter) -> Value:
    print(op.lamda)  # reportAttributeAccessIssue
    b.softmax(op.lambd)  # reportArgumentType
    b.clmap(op.input)  # reportAttributeAccessIssue
    return b.clamp(op.input, -op.lambd, op.lambd)

@patterns.on(aten.Relu)  # reportArgumentType
def another_op(op: aten.Softshrink, b: Rewriter) -> Value:
    return op.input

@patterns.on(aten.AddTensor, aten.MulTensor)  # reportArgumentType
def too_few_ops(op: aten.AddTensor, b: Rewriter) -> Value:
    return op.input

@patterns.on(aten.Relu)  # reportArgumentType
def no_result(op: aten.Relu, b: Rewriter) -> None:
    b.square(op.input)

@patterns.on(xnnpack.Add)
@patterns.on(xnnpack.Multiply)
def neighbours(op: xnnpack.Add | xnnpack.Multiply, b: Rewriter) -> Value:
    print(op.output_min, op.ouput_max)  # reportAttributeAccessIssue
    assert_type(producer(op.other, aten._Softmax, aten.Cat), aten._Softmax | aten.Cat | None)
    assert_type(matched(sole_producer(op.input, aten.Linear)).bias, Value | None)
    assert_type(matched(producer(op.input, aten.Permute)).dims, tuple[int, ...])
    assert_type(matched(producer(op.input, prim.GetItem)).tuple, Value)
    print(producer(op.input, aten.Sqrt).input)  # reportOptionalMemberAccess
    print(prim.blob_of(op.input), prim.Delegate, xnnpack.Node, xnnpack.Conv2d)
    print(aten.Sqtr)  # reportAttributeAccessIssue
    return op.input

@patterns.on("aten.softshrink")
def by_name(op: aten.AtenOp, b: Rewriter) -> Value:
    return b.mul(producer(op.input, "aten.sqrt").input, op.lambd)
"""
"""A comment names the error that its line must get."""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the contents of the wheel."""
    source = tmp_path_factory.mktemp("source")
    for name in FOLDERS.values():
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    (wheel,) = source.glob("dist/*.whl")
    zipfile.ZipFile(wheel).extractall(folder := tmp_path_factory.mktemp("installed"))
    return folder


def files_in(folder):
    found = [each.relative_to(folder) for each in folder.rglob("*") if each.is_file()]
    return {each for each in found if not any(re.fullmatch(r"__pycache__|\..*|.*\.dist-info", x) for x in each.parts)}


def test_the_wheel_holds_every_source_file_under_one_name(installed):
    expected = {Path(*package.split("."), file) for package, name in FOLDERS.items() for file in files_in(ROOT / name)}
    assert files_in(installed) == expected


def test_the_version_heads_the_changelog():
    newest = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0]
    assert xdsl_xnnpack.__version__ == PROJECT["project"]["version"] == newest


def test_the_command_tells_the_version(command):
    assert command("--version")[:2] == (0, f"xdsl-xnnpack {xdsl_xnnpack.__version__}\n")


def test_the_stubs_of_aten_ops_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "generate-stubs"))
    current = script["STUB"].read_text("utf-8") == script["render"]()
    assert current, "dialects/aten/classes.pyi is stale; run `scripts/env scripts/generate-stubs`"


def test_each_argument_of_the_other_ops_is_a_typed_field():
    ops = [op for op in (*prim.Prim.operations, *xnnpack.Xnnpack.operations) if issubclass(op, SchemaOp)]
    typed = {op: {"input", *(name for base in op.__mro__ for name in get_annotations(base))} for op in ops}
    assert ops and [f"{op.name}: {name}" for op in ops for name in op.parameters if name not in typed[op]] == []


def test_pyright_finds_the_slips_in_a_users_patterns_and_none_in_the_tutorial(installed, tmp_path):
    (tmp_path / "mine.py").write_text(USERS_PATTERNS)
    tutorial = (ROOT / "docs" / "writing-a-pass.md").read_text("utf-8")
    for name in ("rsqrt_pass.py", "plain.py", "use.py"):
        (tmp_path / name).write_text(re.findall(rf"^# {name}\n.*?(?=^```)", tutorial, re.DOTALL | re.MULTILINE)[0])
    # Only in an environment's package does pyright ask whether a name is exported.
    venv.create(root := tmp_path / ".env", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
    (packages / "outer.pth").write_text(f"{installed}\n{sysconfig.get_path('purelib')}\n")
    check = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", root / "bin" / "python"]
    report = json.loads(subprocess.run(check, cwd=tmp_path, capture_output=True).stdout)
    found = {(Path(x["file"]).name, x["range"]["start"]["line"], x.get("rule")) for x in report["generalDiagnostics"]}
    comments = enumerate(line.partition("  # ")[2] for line in USERS_PATTERNS.splitlines())
    assert report["summary"]["filesAnalyzed"] == 4
    assert found == {("mine.py", number, rule) for number, rule in comments if rule}
