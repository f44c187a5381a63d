"""The files that a command writes, checked before its slow work against each other and against those that it reads."""

import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ...base.errors import CompileError, UsageError
from ...base.files import is_special, require_apart
from ...recipes import GGUF, checkpoint_name
from .. import c_folder, kernels_folder

_SUFFIXES = {"compile": ".pte", "import": ".mlir"}


def is_c_library(arguments: Namespace) -> bool:
    return arguments.command == "compile" and vars(arguments).get("emit") == "c"


def main_output(arguments: Namespace) -> Path:
    """Of `compile` or `import`."""
    name, suffix = checkpoint_name(arguments.model), "" if is_c_library(arguments) else _SUFFIXES[arguments.command]
    if arguments.output:
        return arguments.output
    return (
        arguments.model.with_suffix(suffix)
        if name is None
        else Path(Path(name).resolve().name.removesuffix(GGUF) + suffix)
    )


def require_writable(arguments: Namespace) -> None:
    if (model := getattr(arguments, "model", None)) and checkpoint_name(model) is None:
        if model.is_dir():
            raise CompileError(f"{model}: Is a directory, and it has no config.json of a model")
        model.open("rb").close()  # a mistyped name should not wait for torch
    reproducer = getattr(arguments, "reproducer", None)  # not being able to write it must not hide a mismatch
    c_library = main_output(arguments) if is_c_library(arguments) else None
    for output in (each for each in written(arguments) if each != c_library):
        if output.is_dir() or not (output.parent.is_dir() or (reproducer and output.parent == reproducer.parent)):
            raise CompileError(f"{output}: {'this is a folder' if output.is_dir() else 'its folder does not exist'}")
    require_sparing(arguments, read(arguments))
    if c_library:
        if arguments.weights:
            raise UsageError("--weights goes with a .pte; a C library has its weights in its folder")
        require_apart([c_library, vars(arguments).get("dump_ir")])
        c_folder.require_free(c_library)
    elif arguments.command == "compile" and vars(arguments).get("kernels") == "generated":
        _require_room_for_kernels(arguments)
    if folder := vars(arguments).get("dump_ir"):
        from ..dumps import require_spared

        require_spared(folder, [*read(arguments), *written(arguments)])


def _require_room_for_kernels(arguments: Namespace) -> None:
    if folder := kernels_folder.beside(main_output(arguments)):
        require_apart([*written(arguments), folder, vars(arguments).get("dump_ir")])
        kernels_folder.require_free(folder)


def require_sparing(arguments: Namespace, inputs: Iterable[Path | None]) -> None:
    require_apart(written(arguments), inputs)


def written(arguments: Namespace) -> list[Path]:
    from ...emitter import debug_file

    given = vars(arguments)
    found = [main_output(arguments) if arguments.command in _SUFFIXES else given.get("output")]
    if arguments.command == "compile":
        pte = main_output(arguments)
        has_debug_file = given.get("debug_info") is not False and not is_special(pte) and not is_c_library(arguments)
        found += [arguments.weights, arguments.save_plan, debug_file.beside(pte) if has_debug_file else None]
    if (reproducer := given.get("reproducer")) and reproducer.name:
        found += [reproducer, reproducer.with_suffix(".inputs.pt")]
    return [each for each in (*found, given.get("html"), given.get("tune") and given.get("tuning_file")) if each]


def read(arguments: Namespace) -> list[Path]:
    """As far as the arguments tell. A .mlir names its sidecars, and a .pte its .ptd."""
    from ...emitter import debug_file
    from ..model_files import model_files

    given = vars(arguments)
    found = [*model_files(given.get("model")), given.get("inputs"), given.get("calibration")]
    if (given.get("quantize") or "").lower().endswith(".json"):
        found.append(Path(arguments.quantize))
    if not given.get("tune"):
        found.append(given.get("tuning_file"))
    if arguments.command == "run":
        found += [arguments.weights, debug_file.beside(arguments.model)]
        found += [Path(each) for each in arguments.words if os.path.isfile(each)]
    return [each for each in found if each]
