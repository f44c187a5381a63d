"""What each command does. torch takes seconds to import, so it comes in behind the progress line."""

from __future__ import annotations

import json
import statistics
import time
from argparse import ArgumentError, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...dialects.errors import CompileError
from ...ir.files import replacing
from ..progress import Progress

if TYPE_CHECKING:
    from ...runtime.signatures import Signature
    from ..api import CompileResult
    from ..steps import Observer

_KEYWORDS = ("exact_nonfinite", "target", "optimize", "runtime", "precision")
_KEYWORDS += ("quantize", "quantize_embeddings", "quantize_exclude", "max_error", "tune", "tune_seconds", "tuning_file")
_UNSAFE = (
    "the first release of xdsl-xnnpack wrote this file, and it is unsafe on a phone, where XNNPACK's weights cache "
    "can make it crash or give wrong results; compile the model again"
)


def run_command(arguments: Namespace) -> None:
    commands = {each.__name__[1:]: each for each in (_demo, _compile, _run, _verify, _explain, _profile, _import)}
    with Progress("starting") as progress:
        lines = list(commands[arguments.command](arguments, progress))
    print(*lines, sep="\n")


def _demo(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ..api import compile
    from .demo import example

    progress("compiling the example")
    model, args = example()
    result = compile(model, args)
    progress("running it")
    yield f"{type(model).__name__}: {type(model).__doc__}"
    yield result.report
    yield result.verify(progress=progress)


def _compile(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = _output(arguments.output, arguments.model, ".pte")
    if not arguments.verify and (arguments.inputs or arguments.reproducer or arguments.tolerance is not None):
        raise ArgumentError(None, "--inputs, --tolerance and --reproducer go with --verify")
    if arguments.save_plan:
        if not (arguments.quantize or arguments.quantize_module or arguments.precision == "fp16"):
            raise ArgumentError(None, "--save-plan goes with --quantize")
        if _output(arguments.save_plan, arguments.model, ".json").resolve() == output.resolve():
            raise ArgumentError(None, "--save-plan and -o name the same file")
    result = _build(arguments, progress)
    progress("measuring the error" if result.plan else "writing the report")
    yield result.report
    if arguments.verify:
        yield _verified(result, arguments, progress)
    progress(f"writing {output}")
    result.save(output)
    yield f"wrote {output}"
    if arguments.save_plan and result.plan:
        result.plan.save(arguments.save_plan)
        yield f"wrote {arguments.save_plan}"


def _verify(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if arguments.model.suffix.lower() == ".pte":
        from ...runtime.pte import read_file

        with _about(arguments.model):
            reason = "verify takes the .pt2 or .mlir, as a .pte holds no model to compare with"
            raise ValueError(_UNSAFE if read_file(arguments.model).needs_cache_off else reason)
    yield _verified(_build(arguments, progress), arguments, progress)


def _verified(result: CompileResult, arguments: Namespace, progress: Progress) -> object:
    from ...ir.torch_bridge import load_inputs

    progress("comparing the runtime with eager PyTorch")
    inputs = load_inputs(arguments.inputs) if arguments.inputs else None
    with _about(arguments.inputs or arguments.model):
        return result.verify(inputs, tolerance=arguments.tolerance, reproducer=arguments.reproducer, progress=progress)


def _import(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = _output(arguments.output, arguments.model, ".mlir")
    progress(f"reading {arguments.model}")
    from ...ir.text import save_ir
    from ..api import import_model

    module = import_model(arguments.model)
    progress(f"writing {output}")
    yield f"wrote {' and '.join(map(str, save_ir(module, output)))}"


def _explain(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ..report import explain, page

    stages = page.Stages()
    if arguments.html:
        _output(arguments.html, arguments.model, ".html")
    result = _build(arguments, progress, [stages] if arguments.html else [])
    if arguments.html:
        with replacing(arguments.html) as temporary:
            temporary.write_text(page.render(arguments.model.name, result, stages), encoding="utf-8")
    if arguments.json:
        yield json.dumps(asdict(result.report), indent=1)
    else:
        yield from explain.lines(result.report, arguments.depth)
        yield from [f"wrote {arguments.html}"] if arguments.html else []


def _profile(arguments: Namespace, progress: Progress) -> Iterator[object]:
    result = _build(arguments, progress)
    progress("measuring")
    from ...runtime.pte import signatures_of
    from ..report.profile import measure

    name, flat = _one_call(arguments, signatures_of(result.buffer), result._source.example_inputs())
    with _about(arguments.model):
        profile = measure(result, name, flat, arguments.threads, arguments.repeat, arguments.depth)
    yield json.dumps(asdict(profile), indent=1) if arguments.json else profile


def _run(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if arguments.output:
        _output(arguments.output, arguments.model, ".pt")
    progress(f"loading {arguments.model}")
    from torch.utils._pytree import keystr, tree_leaves_with_path

    from ...runtime.model import load
    from ..inputs import save_tensors

    with _about(None):
        model = load(arguments.model, threads=arguments.threads)
    if model._loaded.contents.needs_cache_off:
        progress.warn(f"{arguments.model}: {_UNSAFE}")
    name, flat = _one_call(arguments, {name: each.signature for name, each in model.methods.items()}, {})
    method, times = model.methods[name], []
    progress(f"running {name}")
    with _about(arguments.model):
        outputs = method.signature.nest(method._execute(flat)[len(method.signature.written) :])
        for _ in range(arguments.repeat):
            start = time.perf_counter()
            method._execute(flat)
            times.append(time.perf_counter() - start)
    yield f"{method.signature}, on {arguments.inputs or 'random inputs'}"
    for path, value in tree_leaves_with_path(outputs):
        yield f"output{keystr(path)}: {_glimpse(value)}"
    yield f"{statistics.median(times) * 1e3:.3f} ms" + (f", the median of {len(times)} calls" if times[1:] else "")
    if arguments.output:
        save_tensors(outputs, arguments.output)
        yield f"wrote {arguments.output}"


def _glimpse(value: Any) -> str:
    if not hasattr(value, "shape"):
        return repr(value)
    first = [f"{each:.5g}" if isinstance(each, float) else str(each) for each in value.flatten()[:6].tolist()]
    kind = str(value.dtype).removeprefix("torch.")
    return f"{kind}{list(value.shape)} {' '.join(first)}{' ...' * (value.numel() > len(first))}"


def _one_call(
    arguments: Namespace, signatures: dict[str, Signature], examples: dict[str, list[Any]]
) -> tuple[str, list[Any]]:
    from ...ir.torch_bridge import load_inputs
    from ..inputs import calls_by_method, default_method, made_up

    with _about(arguments.model):
        name = arguments.method or default_method(list(signatures))
        if name not in signatures:
            raise ValueError(f"there is no method {name}; the model has {', '.join(signatures)}")
    if not arguments.inputs:
        return name, examples.get(name) or made_up(signatures[name])
    with _about(arguments.inputs):
        given = load_inputs(arguments.inputs)
        given = given[name] if isinstance(given, dict) and name in given else given
        calls = calls_by_method(given, [name])[name]
        if len(calls) > 1:
            raise ValueError(f"the file holds the inputs of {len(calls)} calls; this command takes one tuple")
        return name, signatures[name].prepare(calls[0])


def _build(arguments: Namespace, progress: Progress, observers: Sequence[Observer] = ()) -> CompileResult:
    progress(f"reading {arguments.model}")
    arguments.model.open("rb").close()  # a mistyped name should not wait for torch
    from ..api import build, dumper
    from ..sources import source_of
    from ..steps import IMPORT, pipeline_of

    passes = {IMPORT: list(arguments.passes)}
    for stage, name in arguments.pass_after:
        passes.setdefault(stage, []).append(name)
    calibration = None
    if arguments.calibration:
        from ...ir.torch_bridge import load_inputs

        calibration = load_inputs(arguments.calibration)
    keywords = {name: getattr(arguments, name) for name in _KEYWORDS}
    if arguments.quantize_module:
        keywords["quantize"] = {"*": arguments.quantize or "float", **dict(arguments.quantize_module)}
    try:
        pipeline = pipeline_of(calibration=calibration, passes=passes, **keywords)
    except (TypeError, ValueError) as error:
        raise ArgumentError(None, str(error)) from None
    source = source_of(arguments.model)
    stages = [IMPORT, *(step.name for step in pipeline.steps), "emit"]
    numbers = count()

    def advance(*_: object) -> None:
        number = next(numbers)
        progress(f"[{number + 1}/{len(stages)}] {stages[number]}")

    advance()
    dumpers = [dumper(arguments.dump_ir)] if arguments.dump_ir else []
    return build(source, pipeline, [*observers, *dumpers, advance], progress)


def _output(given: Path | None, model: Path, suffix: str) -> Path:
    """Checked before the slow work."""
    model.open("rb").close()
    output = given or model.with_suffix(suffix)
    if output.exists() and output.samefile(model):
        raise CompileError(f"{output}: the output would replace the input; name another with -o")
    if output.is_dir() or not output.parent.is_dir():
        raise CompileError(f"{output}: {'this is a folder' if output.is_dir() else 'its folder does not exist'}")
    return output


@contextmanager
def _about(file: Path | None) -> Iterator[None]:
    """Turns the API's complaints about inputs and files into one message that names the file."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        raise CompileError(f"{file}: {error}" if file else str(error)) from error
