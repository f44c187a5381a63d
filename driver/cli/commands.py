"""What each command does. torch takes seconds to import, so it comes in behind the progress line."""

from __future__ import annotations

import json
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.errors import CompileError, UsageError
from ...base.files import write_bytes
from ...base.progress import Progress
from ..kernels_folder import HAS_LIBRARY
from ..options import CompileOptions
from . import flags, outputs, talking

if TYPE_CHECKING:
    from ...reports.profile import Profile
    from ...runtime.pte import Contents
    from ...runtime.signatures import Signature
    from ..result import CompileResult

_SAMPLING = ("max_tokens", "temperature", "top_k", "top_p", "seed", "stop", "tokenizer", "weights", "threads")
_ASKING = "prompt_name", "top_k", "threshold", "language", "task", "timestamps", "max_tokens"
_OF_TENSORS = "inputs", "method", "repeat"
_UNSAFE = (
    "xdsl-xnnpack 0.1 wrote this file, and it is unsafe on a phone, where XNNPACK's weights cache "
    "can make it crash or give wrong results; compile the model again"
)


def run_command(arguments: Namespace) -> None:
    every = _demo, _compile, _run, _eval, _generate, _chat, _verify, _explain, _profile, _import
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
    result = compile(model, args, progress=progress)
    progress("running it")
    yield f"{type(model).__name__}: {type(model).__doc__}"
    yield result.report
    yield result.verify(progress=progress)


def _compile(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = outputs.main_output(arguments)
    if not arguments.verify and (arguments.inputs or arguments.reproducer or arguments.tolerance is not None):
        raise UsageError("--inputs, --tolerance and --reproducer go with --verify")
    given = flags.keywords(arguments)
    may_have_plan = "quantize" in given or given.get("precision") == "fp16" or arguments.model.suffix.lower() == ".mlir"
    result = _compiled(arguments, progress) if may_have_plan or not arguments.save_plan else None
    if result is None or (arguments.save_plan and not result.plan):
        raise UsageError("--save-plan goes with --quantize, or with IR that has a plan")
    if result.options.emit == "c" and not outputs.is_c_library(arguments):
        raise UsageError(f"{arguments.model} was made for a C library; add --emit c")
    progress("measuring the error" if result.plan else "writing the report")
    yield result.report
    if arguments.verify:
        yield _verified(result, arguments, progress)
    progress(f"writing {output}")
    yield from (f"wrote {each}" for each in result.save(output, arguments.weights))
    if arguments.save_plan and result.plan:
        result.plan.save(arguments.save_plan)
        yield f"wrote {arguments.save_plan}"


def _verify(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if _is_pte(arguments.model):
        reason = "verify takes the .pt2 or .mlir, as a .pte holds no model to compare with"
        raise CompileError(f"{arguments.model}: {_UNSAFE if _contents(arguments.model).needs_cache_off else reason}")
    yield _verified(_compiled(arguments, progress), arguments, progress)


def _verified(result: CompileResult, arguments: Namespace, progress: Progress) -> object:
    from ...ir.torch_bridge import load_inputs

    progress("comparing the runtime with eager PyTorch")
    inputs = load_inputs(arguments.inputs) if arguments.inputs else None
    if not arguments.inputs and not result.has_example_inputs:
        progress.warn(f"{arguments.model} has no example inputs that are plain tensors, so random ones were used")
    with _about(arguments.inputs or arguments.model):
        return result.verify(inputs, tolerance=arguments.tolerance, reproducer=arguments.reproducer, progress=progress)


def _import(arguments: Namespace, progress: Progress) -> Iterator[object]:
    output = outputs.main_output(arguments)
    from ...ir.text import save_ir, sidecars_of
    from ..api import import_model

    module = import_model(arguments.model, **flags.keywords(arguments), progress=progress)
    outputs.require_sparing(arguments, sidecars_of(module))
    progress(f"writing {output}")
    yield f"wrote {' and '.join(map(str, save_ir(module, output)))}"


def _explain(arguments: Namespace, progress: Progress) -> Iterator[object]:
    if _is_pte(arguments.model):
        yield from _explain_file(arguments, progress)
        return
    from ...reports import page

    stages = page.Stages()
    result = _compiled(arguments, progress, after_pass=stages if arguments.html else None)
    if arguments.html:
        write_bytes(arguments.html, page.render(arguments.model.name, result.module, result.report, stages).encode())
    if arguments.json:
        yield json.dumps(asdict(result.report), indent=1)
    else:
        yield result.explain(arguments.depth)
        yield from [f"wrote {arguments.html}"] if arguments.html else []


def _explain_file(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ...emitter.debug_info import without_names
    from ...reports import explain
    from ...reports.summary import report_of_file

    if arguments.html:
        raise UsageError("--html shows each pass, so it needs the model and not its .pte")
    shipped = _contents(arguments.model)
    contents = _with_debug_file(shipped, arguments.model, progress)
    if arguments.json and contents is not shipped and not vars(arguments).get("debug_info"):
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
        raise UsageError("--etdump and --weights go with a .pte")
    found = (_profile_file if _is_pte(arguments.model) else _profile_model)(arguments, progress)
    yield json.dumps(asdict(found), indent=1) if arguments.json else found


def _profile_model(arguments: Namespace, progress: Progress) -> Profile:
    result = _compiled(arguments, progress)
    progress("measuring")
    from ...ir.torch_bridge import load_inputs

    inputs = load_inputs(arguments.inputs) if arguments.inputs else None
    with _about(arguments.inputs or arguments.model):
        settings = {"threads": arguments.threads, "repeat": arguments.repeat, "depth": arguments.depth}
        return result.profile(inputs, method=arguments.method, **settings)


def _profile_file(arguments: Namespace, progress: Progress) -> Profile:
    progress("measuring")
    from ...reports import profile
    from ...runtime.signatures import Signature

    contents = _with_debug_file(_contents(arguments.model), arguments.model, progress)
    if not contents.debug_info:
        progress.warn(f"{arguments.model} has no debug information, so no time can be traced to a module")
    kernels = _named_kernels(arguments)
    name, flat = _one_call(arguments, {each.name: Signature(each.name, each.signature) for each in contents.plans})
    info = contents.debug_info.get(name)
    with _about(arguments.etdump):
        if arguments.etdump:
            pte, trace = arguments.model.read_bytes(), arguments.etdump.read_bytes()
            return profile.of_trace(pte, name, info, trace, arguments.depth)
        settings = arguments.threads, arguments.repeat, arguments.depth
        return profile.of_file(str(arguments.model), arguments.weights, kernels, name, info, flat, *settings)


def _generate(arguments: Namespace, progress: Progress) -> Iterator[object]:
    progress(f"loading {arguments.model}")
    from ...runtime.generation import generate

    with _about(None):
        generation = generate(
            arguments.model,
            arguments.prompt,
            chat=arguments.chat,
            language=arguments.language,
            task=arguments.task,
            kernels=_named_kernels(arguments),
            **{name: getattr(arguments, name) for name in _SAMPLING},
        )
        talking.stream(generation, progress)
    yield from ()


def _chat(arguments: Namespace, progress: Progress) -> Iterator[object]:
    progress(f"loading {arguments.model}")
    from ...runtime.generation.chat import Chat

    with _about(None):
        options = {name: getattr(arguments, name) for name in (*_SAMPLING, "system")}
        talking.converse(Chat(arguments.model, kernels=_named_kernels(arguments), **options), progress)
    yield from ()


def _is_pte(path: Path) -> bool:
    return path.suffix.lower() == ".pte"


def _named_kernels(arguments: Namespace) -> Path | None:
    """For a .pte."""
    if not (named := vars(arguments).get("kernels")):
        return None
    if str(named) in ("stock", "generated") and not Path(named).exists():
        folder = arguments.model.with_suffix(".kernels")
        raise UsageError(f"with a .pte, --kernels names the folder that was saved beside it, such as {folder}")
    return Path(named)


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
    for name in _OF_TENSORS if arguments.words else (*_ASKING, "json", "tokenizer"):
        if getattr(arguments, name) not in ((1,) if name == "repeat" else (None, False)):
            raise UsageError(f"--{name.replace('_', '-')} {'does not go' if arguments.words else 'goes'} with an INPUT")
    progress(f"loading {arguments.model}")
    return (_run_on_words if arguments.words else _run_on_tensors)(arguments, progress)


def _run_on_words(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ...runtime.answers import Predictor, showing

    with _about(None):
        predictor = Predictor(arguments.model, **_loading(arguments))
        outputs.require_sparing(arguments, predictor.files_read)
        progress(f"running {arguments.model}")
        answer = predictor(*predictor.from_words(arguments.words), **{x: getattr(arguments, x) for x in _ASKING})
        if arguments.output:
            showing.save(answer, arguments.output)
    yield from [showing.as_json(answer)] if arguments.json else showing.lines(answer)
    yield from [f"wrote {arguments.output}"] if arguments.output and not arguments.json else []


def _eval(arguments: Namespace, progress: Progress) -> Iterator[object]:
    progress(f"loading {arguments.model}")
    from ...runtime.evaluation import evaluate

    given = {name: getattr(arguments, name) for name in ("limit", "original", "revision", "trust_remote_code")}
    with _about(None):
        found = evaluate(arguments.model, arguments.data, **given, **_loading(arguments), progress=progress)
    yield json.dumps(asdict(found), indent=1) if arguments.json else found


def _loading(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("tokenizer", "weights", "threads")}
    return given | {"kernels": _named_kernels(arguments)}


def _run_on_tensors(arguments: Namespace, progress: Progress) -> Iterator[object]:
    from ...base.torch_internals import keystr, tree_leaves_with_path
    from ...runtime.inputs import save_tensors
    from ...runtime.kernel_library import library_in
    from ...runtime.model import load

    kernels = _named_kernels(arguments)
    with _about(None):
        model = load(arguments.model, threads=arguments.threads, weights=arguments.weights, kernels=kernels)
    outputs.require_sparing(arguments, [model._loaded.weights, kernels and library_in(kernels)])
    if model._loaded.contents.needs_cache_off:
        progress.warn(f"{arguments.model}: {_UNSAFE}")
    name, flat = _one_call(arguments, {name: each.signature for name, each in model.methods.items()})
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


def _one_call(arguments: Namespace, signatures: dict[str, Signature]) -> tuple[str, list[Any]]:
    from ...ir.torch_bridge import load_inputs
    from ...runtime.inputs import chosen_method, made_up, one_call

    with _about(arguments.model):
        name = chosen_method(signatures, arguments.method).method
    if not arguments.inputs:
        return name, made_up(signatures[name])
    with _about(arguments.inputs):
        return name, signatures[name].prepare(one_call(load_inputs(arguments.inputs), name))


def _compiled(arguments: Namespace, progress: Progress, **more: Any) -> CompileResult:
    from ...decide.programs import require_compiler
    from ..api import compile

    given = flags.keywords(arguments)
    only_saves = arguments.command == "compile" and not arguments.verify
    saves_library = HAS_LIBRARY and given.get("emit") != "c"
    if arguments.command != "explain" and (saves_library or not only_saves):
        require_compiler(CompileOptions.of(given))
    result = compile(arguments.model, **given, **more, progress=progress)
    tuning_file = vars(arguments).get("tuning_file")  # which tuning both reads and writes
    outputs.require_sparing(arguments, {*result.files_read} - {tuning_file and tuning_file.absolute()})
    return result


@contextmanager
def _about(file: Path | None) -> Iterator[None]:
    """Turns the API's complaints about inputs and files into one message that names the file."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        raise CompileError(f"{file}: {error}" if file else str(error)) from error
