"""`compile` and `import_model`."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError, UsageError
from ..base.progress import Progress, Show
from ..decide.programs import require_compiler
from ..ir import history
from ..ir.methods import channels_last_inputs, methods
from ..reports.wording import channels_last_note
from .dumps import dumper
from .job import build, decided, files_named, wishes_of
from .options import OF_PASSES, CompileOptions
from .result import CompileResult
from .sources import ONE_AT_A_TIME, source_of

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class _TakesOptions(Protocol[P, R]):
    def __call__(
        self,
        model: Any,
        example_args: tuple[Any, ...] | None = None,
        example_kwargs: Mapping[str, Any] | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


def _with_keywords_of(options: Callable[P, object]) -> Callable[[Callable[..., R]], _TakesOptions[P, R]]:
    """Shows the fields as the function's keywords, to editors, type checkers and `help`."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        keywords = inspect.signature(options).parameters.values()
        function.__signature__ = own.replace(parameters=[*[*own.parameters.values()][:-1], *keywords])
        return function

    return decorate


@_with_keywords_of(CompileOptions)
def compile(
    model: Any,
    example_args: tuple[Any, ...] | None = None,
    example_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> CompileResult:
    """Compiles a model to a .pte for the stock ExecuTorch runtime, or with `emit="c"` to a C library.

    Args:
        model: an ExportedProgram; an nn.Module, with `example_args`; the path of a .pt2 or .mlir; IR from
            `import_model`; a dict of methods, each a program, a .pt2 or a pair (module, example_args); or a model of
            transformers or timm, as "hf:NAME" on the hub or as a folder, which a recipe wraps.
        example_args: as for torch.export.export.
        example_kwargs: likewise.
        **options: the fields of `CompileOptions`. IR brings its own, and one that conflicts with those is an error.

    Raises:
        CompileError: with each op that cannot run, its source line and the reason.
    """
    checked = CompileOptions.of(options)
    wishes = wishes_of(checked)
    _warn_without_compiler(checked)
    with _progress(checked) as show:
        source = source_of(model, example_args, example_kwargs, checked, show).reading(files_named(checked))
        observers = [checked.after_pass] if checked.after_pass else []
        observers += [] if checked.dump_ir is None else [dumper(Path(checked.dump_ir), source.files)]
        result = CompileResult(build(source, wishes, observers, show))
    if source.ir is None:  # IR states its layouts
        _warn_of_layouts(result.module)
    return result


@_with_keywords_of(CompileOptions)
def import_model(
    model: Any,
    example_args: tuple[Any, ...] | None = None,
    example_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> ModuleOp:
    """The aten IR of anything that `compile` takes, before any pass.

    It carries the options that are given, with the plan and the times that they lead to. So compiling it with no
    options gives the file that `compile` would have.
    """
    checked = CompileOptions.of(options)
    for name in checked.given.intersection(OF_PASSES):
        raise UsageError(f"import_model runs no pass, so {name} goes to compile")
    wishes = wishes_of(checked)
    with _progress(checked) as show:
        source = source_of(model, example_args, example_kwargs, checked, show)
        with ONE_AT_A_TIME, source.named_in_errors():
            module = source.imported(keep_unsupported=False)
            job = decided(source, module, wishes, show)
    history.write(module, job.pipeline.history(job.done))
    return module


def _progress(options: CompileOptions) -> AbstractContextManager[Show]:
    return nullcontext(options.progress) if options.progress else Progress("starting")


def _warn_without_compiler(options: CompileOptions) -> None:
    """Not an error yet, as the report and the IR need none."""
    if options.emit == "c":  # which the app builds
        return
    try:
        require_compiler(options)
    except CompileError as error:
        warnings.warn(f"the library of this model's kernels cannot be built: {error}", stacklevel=3)


def _warn_of_layouts(module: ModuleOp) -> None:
    for method in methods(module):
        for index in sorted(channels_last_inputs(method)):
            note = channels_last_note(method.args[index].name_hint or f"#{index}")
            warnings.warn(f"{note}; for NCHW order, export with example.contiguous()", stacklevel=3)
