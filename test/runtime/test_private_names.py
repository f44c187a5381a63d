"""The private names of other libraries stand in one module for each, and the installed releases have them all."""

import ast
import re
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import torch

from support import export
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.base import torch_internals

ROOT = Path(__file__).parents[2]
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values()

PRIVATE = {
    "base/torch_internals.py": r"\btorch(ao|vision)?(\.\w+)*\._[A-Za-z]"
    r"|\._(schema|can_decompose|cdata|dispatch_cache|example_inputs|guards_code|version)$",
    "runtime/internals.py": r"\bexecutorch(\.\w+)*\.(_[A-Za-z]|pybindings)|^_ZN10executorch",
    "recipes/checkpoint.py": r"\b(\w*transformers|tokenizers|timm)(\.\w+)*\._[A-Za-z]|\._model_mapping$|^_raise_exc",
}
DOCUMENTED = re.compile(r"torch\.(ops\.|_check$|_assert_async$)")
"""An op may have an underscore in its name, and so have the functions that torch gives models for their assertions."""


def names_in(source):
    """Imports, attributes, keywords, and strings that are one name."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, 0):
                yield from (f"{module}.{each.name}" for each in names)
            case ast.Attribute(attr=name) if name.startswith("_"):
                yield ast.unparse(node)
            case ast.keyword(str(name)):
                yield name
            case ast.Constant(str(name)) if re.fullmatch(r"[\w.:]+", name):
                yield name


def homes_of(source):
    names = [name for name in names_in(source) if not DOCUMENTED.match(name)]
    return {(home, name) for home, pattern in PRIVATE.items() for name in names if re.search(pattern, name)}


def test_no_other_source_file_uses_a_private_name():
    strays = [
        f"{path.relative_to(ROOT)} uses {name}, which belongs in {home}"
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*.py")
        for home, name in homes_of(path.read_text("utf-8"))
        if path != ROOT / home
    ]
    assert not strays


@pytest.mark.parametrize(
    "source",
    [
        "import torch._dynamo",
        "from torch import _refs",
        "from torch.utils._pytree import tree_map",
        "torch._C.Graph",
        "node.target._schema",
        "import_module('torchao._models')",
        "from executorch.exir._serialize import serialize",
        "from transformers.utils import _LazyModule",
    ],
)
def test_a_private_name_is_noticed(source):
    assert homes_of(source)


def test_the_installed_torch_has_every_name():
    """A failure here names the release, and what it lacks."""
    for home in (*torch_internals.HOMES.values(), torch_internals.QUANTIZED_OPS):
        torch_internals.resolve(home)
    owners = {
        "op": torch.ops.aten.relu.default,
        "tensor": torch.ones(1),
        "program": export(torch.relu, [torch.ones(1)]),
    }
    used = re.findall(r"\b(op|tensor|program)\.(_\w+)", Path(torch_internals.__file__).read_text())
    assert used
    for owner, name in used:
        assert hasattr(owners[owner], name), f"in torch {version('torch')}, a {type(owners[owner])} has no {name}"


def test_a_missing_name_is_reported_with_the_release(monkeypatch):
    monkeypatch.setitem(torch_internals.HOMES, "moved", "torch._ops:Moved")
    with pytest.raises(CompileError, match=re.escape(f"torch {version('torch')} has no torch._ops.Moved")):
        _ = torch_internals.moved


def test_the_type_checker_sees_the_names_that_are_imported():
    nodes = ast.walk(ast.parse(Path(torch_internals.__file__).read_text()))
    typed = {
        alias.asname or alias.name: f"{each.module}.{alias.name}"
        for each in nodes
        if isinstance(each, ast.ImportFrom) and "._" in each.module
        for alias in each.names
    }
    assert typed == {name: home.replace(":", ".") for name, home in torch_internals.HOMES.items()}
