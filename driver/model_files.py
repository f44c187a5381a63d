"""The files that a model is read from, which no output may replace."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..dialects.constants import sidecar
from ..ir.text import sidecars_of
from ..recipes import checkpoint_name

_IN_A_CHECKPOINT = (".bin", ".jinja", ".json", ".model", ".pt", ".pth", ".py", ".safetensors", ".spm", ".txt")
_PLAN_OR_TUNING = b'{\n "version": 1,'


def model_files(model: object) -> Iterator[Path]:
    """For anything that `compile` takes. They are absolute, as the working directory may change before a save."""
    if isinstance(model, Mapping):
        yield from (file for each in model.values() for file in model_files(each))
    elif isinstance(model, ModuleOp):
        marker = model.attributes.get(sidecar.ATTRIBUTE)
        yield from sidecars_of(model)
        yield from [marker.data.source] if isinstance(marker, sidecar.SidecarAttr) and marker.data.source else ()
    elif (name := checkpoint_name(model)) is not None:
        folder = Path(name).absolute()
        yield from [folder] if folder.is_file() else ()
        yield from filter(_is_part_of_checkpoint, [*folder.glob("*"), *folder.glob("[0-9]*_*/*")])  # and its modules
    elif isinstance(model, str | os.PathLike):
        yield Path(model).absolute()


def _is_part_of_checkpoint(path: Path) -> bool:
    """Users also keep what they compile in a model's folder, and write that again."""
    if path.suffix.lower() not in _IN_A_CHECKPOINT or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        return stream.read(len(_PLAN_OR_TUNING)) != _PLAN_OR_TUNING
