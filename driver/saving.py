"""Writing what a compile gives: the .pte with its debug file, .ptd, kernels and tokenizer, or a C library."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import CompileError, UsageError
from ..base.files import is_special, locked, require_apart, write_bytes
from ..emitter import debug_file, emit, emit_parts, weights_file
from ..emitter.debug_info import DebugInfo
from ..ir.settings import options_of
from ..recipes import HUB_PREFIX, processor_folder, tokenizer_folder
from . import c_folder, kernels_folder
from .job import Built

if TYPE_CHECKING:
    from ..recipes.recipe import Recipe


def save(built: Built, path: Path, weights: Path | None) -> list[Path]:
    """Gives what it wrote."""
    if built.c_library:
        if weights:
            raise UsageError("a C library has its weights in its folder, and takes no .ptd")
        c_folder.save(built.c_library, built.job.source.recipe, path)
        return [path]
    recipe, with_names = built.job.source.recipe, options_of(built.module).debug_info
    folder = processor_folder(path, recipe.task) if recipe and not is_special(path) else None
    debug = debug_path(path, with_names)
    kernels = kernels_folder.beside(path) if built.kernels else None
    outputs = [each for each in (debug, path, weights, kernels, folder) if each]
    require_apart(outputs, built.job.source.files)
    with ExitStack() as folders:
        if recipe and folder:
            folders.enter_context(tokenizer_folder.saved_with(recipe, folder))
        if built.kernels and kernels:
            folders.enter_context(kernels_folder.saved_with(built.kernels, kernels))
        program = built.emitted.program if weights is None else _save_weights(built, path, weights)
        origin = recipe and _origin(recipe, path)
        save_program(path, program, None if debug is None else built.emitted.debug_info, weights, origin)
    return outputs


def _origin(recipe: Recipe, path: Path) -> debug_file.Origin:
    source = recipe.source
    way = Path(os.path.relpath(source, path.parent)).as_posix() if isinstance(source, Path) else HUB_PREFIX + source
    return way, recipe.revision


def debug_path(path: Path, debug_info: bool | None) -> Path | None:
    """Where the debug file of a .pte goes, if it is to have one."""
    if debug_info is False or is_special(path):
        return None
    if (debug := debug_file.beside(path)).exists() and not (debug.is_file() and debug_file.is_one(debug)):
        raise CompileError(f"{debug} is in the way of the model's debug file; move it, or name another file")
    return debug


def save_program(
    path: Path,
    program: bytes,
    methods: Mapping[str, DebugInfo] | None,
    weights: Path | None,
    origin: debug_file.Origin | None = None,
) -> None:
    """Without `methods`, the debug file of the program that is replaced goes with that."""
    write_bytes(path, program)
    debug = debug_file.beside(path)
    if methods is not None:
        way = weights and Path(os.path.relpath(weights, path.parent)).as_posix()
        write_bytes(debug, debug_file.write(program, methods, way, origin), like=path)
    elif debug.is_file() and debug_file.is_one(debug):
        debug.unlink()


def _save_weights(built: Built, path: Path, weights: Path) -> bytes:
    """Gives the program. The .ptd comes first and loses no name, so each program that relied on it still can."""
    with_names = bool(options_of(built.module).debug_info)
    if emit(built.module, with_names) != built.emitted.program:
        raise CompileError("the model's weights or the IR have changed since the compile; compile it again")
    program, _, needed = emit_parts(built.module, with_names, weights.name)
    with locked(weights):
        try:
            held = weights_file.read(weights.read_bytes()) if weights.is_file() and weights.stat().st_size else {}
        except ValueError as error:
            raise CompileError(f"{weights}: {error}, and it would be replaced; name another") from None
        missing_or_damaged = {key: each for key, each in needed.items() if not each.equals(held.get(key))}
        if missing_or_damaged or not held:
            write_bytes(weights, weights_file.write(held | missing_or_damaged), like=path)
    return program
