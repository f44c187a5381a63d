"""A class for each line of `ops.txt`. Editors and type checkers read them from `classes.pyi`."""

import re
from pathlib import Path

from .. import traits
from ..schema import schema_op
from .op import DTYPE_GROUPS, OPS, AtenOp, FoldsToInput, Kernel
from .verifiers import check

_LINE = re.compile(
    r"(?P<name>\S+?)\((?P<signature>.*?)\) -> (?P<returns>[^|]+?)"
    r"(?: \|(?P<tags>(?: \w+)*)(?: kernel=(?P<kernel>[\w.]+)(?:\((?P<arguments>.*)\))?)?(?: takes=(?P<takes>\S+))?)?"
)
_TRAITS = {**traits.BY_TAG, "folds": FoldsToInput()}


def _kernel(line: re.Match[str]) -> Kernel:
    names = re.findall(r"(\w+): ", line["signature"])
    arguments = re.findall(r"\w+", line["arguments"] or "") or names
    groups = (line["takes"] or "bool,integers,floats").split(",")
    return Kernel(line["kernel"], tuple(arguments), tuple(each for group in groups for each in DTYPE_GROUPS[group]))


def _define(text: str) -> type[AtenOp]:
    line = _LINE.fullmatch(text)
    assert line, text
    name, tags = line["name"], (line["tags"] or "").split()
    spatial = re.search(r"(\d)d", name)
    fields = {
        "name": f"aten.{name}",
        "short_name": name,
        "family": name.partition(".")[0],
        "spatial_rank": int(spatial[1]) if spatial else 0,
        "signature": line["signature"],
        "returns": tuple(line["returns"].split(", ")),
        "pure": "random" not in tags,
        "kernel": line["kernel"] and _kernel(line),
        "check": check,
    }
    words = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^._]+", name))
    op = type("_" * name.startswith("_") + words, (AtenOp,), fields)
    return schema_op(op, *(_TRAITS[tag] for tag in tags if tag != "random"))


_LINES = Path(__file__).with_name("ops.txt").read_text("utf-8").splitlines()
_DEFINED = [_define(line) for line in _LINES if line and line[0] != "#"]
OPS.update({op.short_name: op for op in _DEFINED})
globals().update({op.__name__: op for op in _DEFINED})
__all__ = [op.__name__ for op in _DEFINED]  # pyright: ignore[reportUnsupportedDunderAll]
