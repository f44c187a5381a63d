"""The forms in which a user hands over a model, as one thing that gives aten IR."""

from __future__ import annotations

import gc
import math
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.dialects.func import FuncOp

from .. import recipes
from ..base.errors import CompileError, UsageError
from ..base.progress import Show, silent
from ..dialects import sizes
from ..dialects.arguments import LiteralType
from ..dialects.types import MAX_SIZE, is_tensor, shape
from ..ir.methods import IN_CHUNKS, KEEPS_INPUT, channels_last_inputs, method_named, methods
from ..ir.text import load_ir
from .model_files import model_files
from .options import CompileOptions

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from ..recipes.recipe import Recipe

ONE_AT_A_TIME = threading.RLock()
"""Held while compiling. torch traces, reads archives and runs fake tensors with state that all threads share."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making many ops sets off full collections, each of which walks all of torch's objects and frees little."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class Source:
    path: Path | str | None
    programs: Mapping[str, ExportedProgram] = field(default_factory=dict)
    ir: ModuleOp | None = None
    """For a model that came as IR, and so has no programs."""
    recipe: Recipe | None = None
    constants: Sequence[FuncOp] = ()
    files: Sequence[Path] = ()
    """What is read to compile it."""

    def imported(self, keep_unsupported: bool = True) -> ModuleOp:
        """A new module at each call."""
        if self.ir is None:
            from ..importer import import_program

            with ONE_AT_A_TIME:
                module = import_program(self.programs, keep_unsupported=keep_unsupported)
        else:
            module = self.ir.clone()
        if self.recipe and self.recipe.longest_sequence:
            reader = "forward" if "forward" in self.programs else recipes.DECODER
            method_named(module, reader).attributes[IN_CHUNKS] = IntegerAttr(self.recipe.longest_sequence, 64)
        if self.recipe and recipes.ENCODER in self.programs:
            method_named(module, recipes.DECODER).attributes[KEEPS_INPUT] = IntegerAttr(1, 64)
        module.body.block.add_ops([each.clone() for each in self.constants])
        return module

    def with_constants(self, values: Mapping[str, Any] | None) -> Source:
        """They take the place of a recipe's constant methods of the same names."""
        if values is None:
            return self
        from ..importer import constant_method

        if not isinstance(values, Mapping) or not all(isinstance(name, str) and name for name in values):
            raise UsageError("constant_methods is a dict with names for keys")
        own = [each.sym_name.data for each in methods(self.ir)] if self.ir else self.programs
        if taken := [name for name in values if name in own]:
            raise UsageError(f"constant_methods names {taken[0]}, which is a method of the model")
        kept = [each for each in self.constants if each.sym_name.data not in values]
        return replace(self, constants=[*kept, *starmap(constant_method, values.items())])

    def reading(self, files: Iterable[Path]) -> Source:
        return replace(self, files=[*self.files, *files])

    def example_inputs(self) -> dict[str, list[Any]]:
        """The flat inputs that each method was exported with, where they were kept."""
        from ..base.torch_internals import tree_leaves

        return {name: tree_leaves(each.example_inputs) for name, each in self.programs.items() if each.example_inputs}

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            if self.path is not None:
                error.args = (f"{self.path}: {error}",)
            raise


def source_of(
    model: Any,
    example_args: tuple[Any, ...] | None,
    example_kwargs: Mapping[str, Any] | None,
    options: CompileOptions,
    show: Show = silent,
) -> Source:
    show(f"reading {model}" if isinstance(model, str | os.PathLike) else "exporting")
    if (name := recipes.checkpoint_name(model)) is not None:
        if any(each is not None for each in (example_args, example_kwargs, options.dynamic_shapes)):
            raise UsageError("example arguments and dynamic_shapes are for an nn.Module; a recipe has its own")
        source = _by_recipe(name, options)
    elif options.task is not None or options.context is not None or options.trust_remote_code:
        raise UsageError('task, context and trust_remote_code are for a model from the hub ("hf:NAME") or a folder')
    elif options.revision is not None:
        raise UsageError('a revision is for a model from the hub ("hf:NAME")')
    elif options.batch or options.camera or options.route:
        raise UsageError('batch, camera and route are for a model from the hub ("hf:NAME") or a folder')
    else:
        source = _as_given(model, example_args, example_kwargs, options.dynamic_shapes)
    return source.with_constants(options.constant_methods).reading({*model_files(model), *model_files(source.ir)})


def _as_given(
    model: Any, example_args: tuple[Any, ...] | None, example_kwargs: Mapping[str, Any] | None, dynamic_shapes: Any
) -> Source:
    is_path = isinstance(model, str | os.PathLike)
    if isinstance(model, ModuleOp) or (is_path and Path(model).suffix.lower() == ".mlir"):
        _expect_no_examples(example_args, example_kwargs, dynamic_shapes)
        return Source(None, ir=model) if isinstance(model, ModuleOp) else Source(Path(model), ir=load_ir(model))
    if is_path:
        from ..importer import load_programs

        _expect_no_examples(example_args, example_kwargs, dynamic_shapes)
        with ONE_AT_A_TIME:
            return Source(Path(model), load_programs(model))
    if not isinstance(model, Mapping):
        return Source(None, {"forward": _program(model, example_args, example_kwargs, dynamic_shapes)})
    if not model or not all(isinstance(name, str) and name for name in model):
        raise UsageError("a dict of methods needs at least one entry, and names for keys")
    if example_args is not None or example_kwargs is not None:
        raise UsageError('give each method its own example arguments, as in {"decode": (module, example_args)}')
    shapes = {} if dynamic_shapes is None else dynamic_shapes
    if not isinstance(shapes, Mapping) or not shapes.keys() <= model.keys():
        raise UsageError(f"with several methods, dynamic_shapes is a dict whose keys are among {list(model)}")
    return Source(None, {name: _program(each, None, None, shapes.get(name)) for name, each in model.items()})


def _by_recipe(name: str, options: CompileOptions) -> Source:
    with Source(name).named_in_errors(), ONE_AT_A_TIME, collector_paused():
        try:
            from ..recipes.checkpoint import quietly
            from ..recipes.tasks import prepare
        except ModuleNotFoundError as error:
            raise CompileError(f"{error.name} is missing; {recipes.INSTALL_HINT}") from None
        with quietly():
            recipe = prepare(
                name,
                options.task,
                options.context,
                options.trust_remote_code,
                options.quantize is not None,
                options.revision,
                batch=options.batch,
                camera=options.camera,
                route=options.route,
            )
            recipe, programs = _exported(recipe)
    return Source(name, programs, recipe=recipe).with_constants(recipe.constants)


def _exported(recipe: Recipe) -> tuple[Recipe, dict[str, ExportedProgram]]:
    try:
        return recipe, {key: _program(module, args, None, dims) for key, (module, args, dims) in recipe.methods.items()}
    except CompileError:
        if recipe.plainer is None:
            raise
    plainer = recipe.plainer()
    return _exported(replace(plainer, constants={**recipe.constants, **plainer.constants}))


def _program(model: Any, args: Any, kwargs: Any, dynamic_shapes: Any) -> ExportedProgram:
    import torch

    from ..importer import load_program
    from ..importer.exporting import exported

    if isinstance(model, tuple) and len(model) == 2 and args is None:
        model, args = model
    if isinstance(model, torch.export.ExportedProgram | str | os.PathLike):
        _expect_no_examples(args, kwargs, dynamic_shapes)
        with ONE_AT_A_TIME:
            return model if isinstance(model, torch.export.ExportedProgram) else load_program(model)
    if not isinstance(model, torch.nn.Module):
        raise UsageError(
            "expected an ExportedProgram, an nn.Module with example arguments, a dict of methods, or the path of a "
            f".pt2 or .mlir; got a {type(model).__name__}"
        )
    if not isinstance(args, tuple | list) and not (args is None and kwargs):
        raise UsageError("an nn.Module needs a tuple of example arguments, as in compile(model, (x,))")
    with ONE_AT_A_TIME:
        return exported(model, args or (), kwargs or {}, dynamic_shapes)


def _expect_no_examples(*given: Any) -> None:
    if any(each is not None for each in given):
        raise UsageError("example arguments and dynamic_shapes are for an nn.Module; this model is exported already")


def require_plannable_inputs(module: ModuleOp) -> None:
    for method in methods(module):
        for value in method.args:
            name = value.name_hint or f"input{value.index}"
            where = f"the input {name} of {method.sym_name.data}"
            if not is_tensor(value) and not isinstance(value.type, LiteralType):
                raise CompileError(f"{where} is a number that varies, and the runtime lets only tensors vary; pass one")
            order = (0, 2, 3, 1) if value.index in channels_last_inputs(method) else count()
            for axis, dim in zip(order, shape(value) if is_tensor(value) else ()):
                if (most := sizes.bounds(dim)[1]) > MAX_SIZE:
                    bound = "no upper bound" if math.isinf(most) else f"no bound up to {MAX_SIZE:,} (it is {most:,})"
                    raise CompileError(
                        f"axis {axis} of {where} has {bound}, and the runtime plans its memory ahead. Export with "
                        f'one, as in dynamic_shapes={{"{name}": {{{axis}: torch.export.Dim("n", max=1024)}}}}'
                    )
