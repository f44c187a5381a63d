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
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...dialects.errors import CompileError
from ...ir.files import replacing
from ...recipes import checkpoint_name
from ..progress import Progress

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
    output = _output(arguments.output, arguments.model, ".pte")
    if not arguments.verify and (arguments.inputs or arguments.reproducer or arguments.tolerance is not None):
        raise ArgumentError(None, "--inputs, --tolerance and --reproducer go with --verify")
    if arguments.save_plan:
        if not (arguments.quantize or arguments.quantize_module or arguments.precision == "fp16"):
            raise ArgumentError(None, "--save-plan goes with --quantize")
        if _output(arguments.save_plan, arguments.model, ".json").resolve() == output.resolve():
            raise ArgumentError(None, "--save-plan and -o name the same file")
    if arguments.weights:
        _output(arguments.weights, arguments.model, ".ptd")
    result = _build(arguments, progress)
    progress("measuring the error" if result.plan else "writing the report")
    yield result.report
    if arguments.verify:
        yield _verified(result, arguments, progress)
    progress(f"writing {output}")
    from ..saving import companion_folder

    result.save(output, arguments.weights)
    yield from (f"wrote {each}" for each in (output, arguments.weights, companion_folder(result, output)) if each)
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
    with _about(arguments.inputs or arguments.model):
        return result.verify(inputs, tolerance=arguments.tolerance, reproducer=arguments.reproducer, progress=progress)


def _import(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = _output(arguments.output, arguments.model, ".mlir")
    progress(f"reading {arguments.model}")
    from ...ir.text import save_ir

    source = _source(arguments)
    with source.named_in_errors():
        module = source.imported(keep_unsupported=False)
    progress(f"writing {output}")
    yield f"wrote {' and '.join(map(str, save_ir(module, output)))}"


def _explain(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if _is_pte(arguments.model):
        yield from _explain_file(arguments)
        return
    from ..report import page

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
        yield result.explain(arguments.depth)
        yield from [f"wrote {arguments.html}"] if arguments.html else []


def _explain_file(arguments: Namespace) -> Iterator[object]:
    from ..report import explain, report_of_file

    if arguments.html:
        raise ArgumentError(None, "--html shows each pass, so it needs the model and not its .pte")
    contents = _contents(arguments.model)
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

    contents = _contents(arguments.model)
    if not contents.debug_info:
        progress.warn(f"{arguments.model} has no debug information, so no time can be traced to a module")
    name, flat = _one_call(arguments, {each.name: Signature(each.name, each.signature) for each in contents.plans}, {})
    with _about(arguments.etdump):
        if arguments.etdump:
            return profile.of_trace(contents, name, arguments.etdump.read_bytes(), arguments.depth)
        settings = arguments.threads, arguments.repeat, arguments.depth
        return profile.of_file(str(arguments.model), arguments.weights, name, flat, *settings)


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
    is_full = not generation.is_finished and len(generation.tokens) != arguments.max_tokens
    progress.end()
    print(f"{generation}{'; the context is full' * is_full}", file=sys.stderr)
    yield from ()


def _is_pte(path: Path) -> bool:
    return path.suffix.lower() == ".pte"


def _contents(path: Path) -> Contents:
    from ...runtime.pte import read_file

    with _about(path):
        return read_file(path)


def _run(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if arguments.output:
        _output(arguments.output, arguments.model, ".pt")
    progress(f"loading {arguments.model}")
    from torch.utils._pytree import keystr, tree_leaves_with_path

    from ...runtime.model import load
    from ..inputs import save_tensors

    with _about(None):
        model = load(arguments.model, threads=arguments.threads, weights=arguments.weights)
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
    from ..inputs import chosen_method, made_up, one_call

    with _about(arguments.model):
        name = chosen_method(signatures, arguments.method).method
    if not arguments.inputs:
        return name, examples.get(name) or made_up(signatures[name])
    with _about(arguments.inputs):
        return name, signatures[name].prepare(one_call(load_inputs(arguments.inputs), name))


def _build(arguments: Namespace, progress: Progress, observers: Sequence[Observer] = ()) -> CompileResult:
    progress(f"reading {arguments.model}")
    _require_readable(arguments.model)
    from ..api import build, dumper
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
    dumpers = [dumper(arguments.dump_ir)] if arguments.dump_ir else []
    return build(source, pipeline(source, progress), [*observers, *dumpers], progress)


def _source(arguments: Namespace) -> Source:
    from ..sources import source_of

    try:
        return source_of(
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


def _calibration(path: Path) -> object:
    """In a .txt, each paragraph is one text."""
    from ...ir.torch_bridge import load_inputs

    if path.suffix.lower() != ".txt":
        return load_inputs(path)
    with _about(path):
        return [each.strip() for each in re.split(r"\n\s*\n", path.read_text("utf-8-sig")) if each.strip()]


def _require_readable(model: Path) -> None:
    """A mistyped name should not wait for torch."""
    if checkpoint_name(model) is None:
        if model.is_dir():
            raise CompileError(f"{model}: Is a directory, and it has no config.json of a model")
        model.open("rb").close()


def _output(given: Path | None, model: Path, suffix: str) -> Path:
    """Checked before the slow work."""
    _require_readable(model)
    name = checkpoint_name(model)
    output = given or (model.with_suffix(suffix) if name is None else Path(Path(name).resolve().name + suffix))
    if output.exists() and name is None and output.samefile(model):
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
