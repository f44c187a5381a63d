"""What each command does. torch takes seconds to import, so it comes in behind the progress line."""

from __future__ import annotations

import json
import re
import statistics
import sys
import time
from argparse import ArgumentError, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...dialects.errors import CompileError
from ...ir.files import write_bytes
from ..progress import Progress
from . import outputs

if TYPE_CHECKING:
    from ...runtime.pte import Contents
    from ...runtime.signatures import Signature
    from ..api import CompileResult
    from ..report.profile import Profile
    from ..sources import Source
    from ..steps import Observer

_KEYWORDS = ("exact_nonfinite", "target", "optimize", "runtime", "precision", "debug_info")
_KEYWORDS += ("quantize", "quantize_embeddings", "quantize_exclude", "max_error", "tune", "tune_seconds", "tuning_file")
_SAMPLING = ("max_tokens", "temperature", "top_k", "top_p", "seed", "chat", "tokenizer", "weights", "threads")
_UNSAFE = (
    "the first release of xdsl-xnnpack wrote this file, and it is unsafe on a phone, where XNNPACK's weights cache "
    "can make it crash or give wrong results; compile the model again"
)


def run_command(arguments: Namespace) -> None:
    every = _demo, _compile, _run, _generate, _verify, _explain, _profile, _import
    commands = {each.__name__[1:]: each for each in every}
    with Progress("starting") as progress:
        outputs.require_writable(arguments)
        lines = list(commands[arguments.command](arguments, progress))
    for line in lines:
        print(line)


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
    output = outputs.main_output(arguments)
    if not arguments.verify and (arguments.inputs or arguments.reproducer or arguments.tolerance is not None):
        raise ArgumentError(None, "--inputs, --tolerance and --reproducer go with --verify")
    if arguments.save_plan and not (arguments.quantize or arguments.quantize_module or arguments.precision == "fp16"):
        raise ArgumentError(None, "--save-plan goes with --quantize")
    result = _build(arguments, progress)
    progress("measuring the error" if result.plan else "writing the report")
    yield result.report
    if arguments.verify:
        yield _verified(result, arguments, progress)
    progress(f"writing {output}")
    from ..saving import save

    yield from (f"wrote {each}" for each in save(result, output, arguments.weights))
    if arguments.save_plan and result.plan:
        result.plan.save(arguments.save_plan)
        yield f"wrote {arguments.save_plan}"


def _verify(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if _is_pte(arguments.model):
        reason = "verify takes the .pt2 or .mlir, as a .pte holds no model to compare with"
        raise CompileError(f"{arguments.model}: {_UNSAFE if _contents(arguments.model).needs_cache_off else reason}")
    yield _verified(_build(arguments, progress), arguments, progress)


def _verified(result: CompileResult, arguments: Namespace, progress: Progress) -> object:
    from ...ir.torch_bridge import load_inputs

    progress("comparing the runtime with eager PyTorch")
    inputs = load_inputs(arguments.inputs) if arguments.inputs else None
    if not arguments.inputs and result._source.example_inputs().keys() != result._source.programs.keys():
        progress.warn(f"{arguments.model} has no example inputs that are plain tensors, so random ones were used")
    with _about(arguments.inputs or arguments.model):
        return result.verify(inputs, tolerance=arguments.tolerance, reproducer=arguments.reproducer, progress=progress)


def _import(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = outputs.main_output(arguments)
    progress(f"reading {arguments.model}")
    from ...ir.text import save_ir

    source = _source(arguments)
    with source.named_in_errors():
        module = source.imported(keep_unsupported=False)
    progress(f"writing {output}")
    yield f"wrote {' and '.join(map(str, save_ir(module, output)))}"


def _explain(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if _is_pte(arguments.model):
        yield from _explain_file(arguments, progress)
        return
    from ..report import page

    stages = page.Stages()
    result = _build(arguments, progress, [stages] if arguments.html else [])
    if arguments.html:
        write_bytes(arguments.html, page.render(arguments.model.name, result, stages).encode())
    if arguments.json:
        yield json.dumps(asdict(result.report), indent=1)
    else:
        yield result.explain(arguments.depth)
        yield from [f"wrote {arguments.html}"] if arguments.html else []


def _explain_file(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ...emitter.debug_info import without_names
    from ..report import explain, report_of_file

    if arguments.html:
        raise ArgumentError(None, "--html shows each pass, so it needs the model and not its .pte")
    shipped = _contents(arguments.model)
    contents = _with_debug_file(shipped, arguments.model, progress)
    if arguments.json and contents is not shipped and not arguments.debug_info:
        # JSON gets stored and passed on, so it names no more than the .pte does unless that is asked for.
        contents = replace(contents, debug_info={key: without_names(each) for key, each in contents.debug_info.items()})
        progress.warn("modules and lines are left out, as the .pte itself names none; for them, add --debug-info")
    report = report_of_file(contents, arguments.model.stat().st_size)
    if arguments.json:
        yield json.dumps(asdict(report), indent=1)
    else:
        yield from explain.lines(report, arguments.depth, has_ops=bool(contents.debug_info))
        yield from [f"its weights are in {contents.weights}"] if contents.weights else []


def _profile(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if not _is_pte(arguments.model) and (arguments.etdump or arguments.weights):
        raise ArgumentError(None, "--etdump and --weights go with a .pte")
    found = (_profile_file if _is_pte(arguments.model) else _profile_model)(arguments, progress)
    yield json.dumps(asdict(found), indent=1) if arguments.json else found


def _profile_model(arguments: Namespace, progress: Progress) -> Profile:
    result = _build(arguments, progress)
    progress("measuring")
    from ...runtime.pte import signatures_of

    name, flat = _one_call(arguments, signatures_of(result.buffer), result._source.example_inputs())
    with _about(arguments.model):
        settings = {"threads": arguments.threads, "repeat": arguments.repeat, "depth": arguments.depth}
        return result.profile(tuple(flat), method=name, **settings)


def _profile_file(arguments: Namespace, progress: Progress) -> Profile:
    progress("measuring")
    from ...runtime.signatures import Signature
    from ..report import profile

    contents = _with_debug_file(_contents(arguments.model), arguments.model, progress)
    if not contents.debug_info:
        progress.warn(f"{arguments.model} has no debug information, so no time can be traced to a module")
    name, flat = _one_call(arguments, {each.name: Signature(each.name, each.signature) for each in contents.plans}, {})
    info = contents.debug_info.get(name)
    with _about(arguments.etdump):
        if arguments.etdump:
            pte, trace = arguments.model.read_bytes(), arguments.etdump.read_bytes()
            return profile.of_trace(pte, name, info, trace, arguments.depth)
        settings = arguments.threads, arguments.repeat, arguments.depth
        return profile.of_file(str(arguments.model), arguments.weights, name, info, flat, *settings)


def _generate(arguments: Namespace, progress: Progress) -> Iterator[object]:
    progress(f"loading {arguments.model}")
    from ..generation import generate

    with _about(None):
        generation = generate(
            arguments.model, arguments.prompt, **{name: getattr(arguments, name) for name in _SAMPLING}
        )
        for number, piece in enumerate(generation):
            progress.end()
            print(piece if number else piece.lstrip(" "), end="", flush=True)
    print(flush=True)
    progress.end()
    print(f"{generation}{'; the context is full' * generation.is_context_full}", file=sys.stderr)
    yield from ()


def _is_pte(path: Path) -> bool:
    return path.suffix.lower() == ".pte"


def _contents(path: Path) -> Contents:
    from ...runtime.pte import read_file

    with _about(path):
        return read_file(path)


def _with_debug_file(contents: Contents, path: Path, progress: Progress) -> Contents:
    from ...emitter import debug_file
    from ...runtime.pte import read_debug_file

    try:
        found = None if contents.debug_info else read_debug_file(path)
    except ValueError as error:
        progress.warn(f"{debug_file.beside(path)} is not used: {error}")
        return contents
    return replace(contents, debug_info=found.methods) if found else contents


def _run(arguments: Namespace, progress: Progress) -> Iterator[object]:
    progress(f"loading {arguments.model}")
    from torch.utils._pytree import keystr, tree_leaves_with_path

    from ...runtime.model import load
    from ..inputs import save_tensors

    with _about(None):
        model = load(arguments.model, threads=arguments.threads, weights=arguments.weights)
    outputs.require_sparing(arguments, [model._loaded.weights])
    if model._loaded.contents.needs_cache_off:
        progress.warn(f"{arguments.model}: {_UNSAFE}")
    name, flat = _one_call(arguments, {name: each.signature for name, each in model.methods.items()}, {})
    method, times = model.methods[name], []
    progress(f"running {name}")
    with _about(arguments.model):
        results = method.signature.nest(method._execute(flat)[len(method.signature.written) :])
        for _ in range(arguments.repeat):
            start = time.perf_counter()
            method._execute(flat)
            times.append(time.perf_counter() - start)
    yield f"{method.signature}, on {arguments.inputs or 'random inputs'}"
    for path, value in tree_leaves_with_path(results):
        yield f"output{keystr(path)}: {_glimpse(value)}"
    yield f"{statistics.median(times) * 1e3:.3f} ms" + (f", the median of {len(times)} calls" if times[1:] else "")
    if arguments.output:
        save_tensors(results, arguments.output)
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
    from ..inputs import chosen_method, made_up, one_call

    with _about(arguments.model):
        name = chosen_method(signatures, arguments.method).method
    if not arguments.inputs:
        return name, examples.get(name) or made_up(signatures[name])
    with _about(arguments.inputs):
        return name, signatures[name].prepare(one_call(load_inputs(arguments.inputs), name))


def _build(arguments: Namespace, progress: Progress, observers: Sequence[Observer] = ()) -> CompileResult:
    progress(f"reading {arguments.model}")
    from ..api import build
    from ..dumps import dumper
    from ..steps import IMPORT, pipeline_for

    passes = {IMPORT: list(arguments.passes)}
    for stage, name in arguments.pass_after:
        passes.setdefault(stage, []).append(name)
    calibration = _calibration(arguments.calibration) if arguments.calibration else None
    keywords = {name: getattr(arguments, name) for name in _KEYWORDS}
    if arguments.quantize_module:
        keywords["quantize"] = {"*": arguments.quantize or "float", **dict(arguments.quantize_module)}
    try:
        pipeline = pipeline_for(arguments.model, calibration=calibration, passes=passes, **keywords)
    except (TypeError, ValueError) as error:
        raise ArgumentError(None, str(error)) from None
    source = _source(arguments)
    files = [*outputs.read(arguments), *outputs.written(arguments)]
    dumpers = [dumper(arguments.dump_ir, files)] if arguments.dump_ir else []
    return build(source, pipeline(source, progress), [*observers, *dumpers], progress)


def _source(arguments: Namespace) -> Source:
    from ..sources import source_of

    try:
        source = source_of(
            arguments.model,
            task=arguments.task,
            context=arguments.context,
            trust_remote_code=arguments.trust_remote_code,
            is_to_be_quantized=bool(
                getattr(arguments, "quantize", None) or getattr(arguments, "quantize_module", None)
            ),
        )
    except (TypeError, ValueError) as error:
        raise ArgumentError(None, str(error)) from None
    outputs.require_sparing(arguments, source.files)
    return source


def _calibration(path: Path) -> object:
    """In a .txt, each paragraph is one text."""
    from ...ir.torch_bridge import load_inputs

    if path.suffix.lower() != ".txt":
        return load_inputs(path)
    with _about(path):
        return [each.strip() for each in re.split(r"\n\s*\n", path.read_text("utf-8-sig")) if each.strip()]


@contextmanager
def _about(file: Path | None) -> Iterator[None]:
    """Turns the API's complaints about inputs and files into one message that names the file."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        raise CompileError(f"{file}: {error}" if file else str(error)) from error
