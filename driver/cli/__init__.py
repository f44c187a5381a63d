"""The `xdsl-xnnpack` command's arguments and exit codes. Nothing slow is imported before they are parsed."""

import argparse
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from ...base.errors import CompileError, MismatchError, UsageError
from ..options import OF_PASSES, count, fraction
from .flags import add_flags

REFUSED, USAGE, MISMATCH, INTERRUPTED = 1, 2, 3, 130

_EPILOG = "exit codes: 0 done, 1 bad input or a model that cannot be compiled, 2 bad usage, 3 the results differ."
_MAX_TOKENS = "default: the model's saved limit, or until the text ends or the context is full"
_OUTPUT = "default: the model's name with .pte; with --emit c, a folder"
_KERNELS = "the folder of the .pte's generated kernels, or their library, which is code that will run"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), _cleaning_up_when_terminated():
            from .commands import run_command

            run_command(arguments)
            sys.stdout.flush()
    except MismatchError as error:
        return _fail(error, MISMATCH)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return REFUSED
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, REFUSED)
    except CompileError as error:
        return _fail(error, REFUSED)
    except UsageError as error:
        return _fail(error, USAGE)
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logging.disable(disabled)
    return 0


@contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """By default, SIGTERM ends Python without running `finally`, which removes temporary files and child processes."""
    if threading.current_thread() is not threading.main_thread():  # which alone may set a handler
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(message: object, code: int) -> int:
    print(f"xdsl-xnnpack: error: {message}", file=sys.stderr)
    return code


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="xdsl-xnnpack",
        description="Compile PyTorch models to ExecuTorch .pte files that run on XNNPACK.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('xdsl-xnnpack')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, model: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if model:
            kinds = "a .pt2 from torch.export.save; a .mlir; hf:NAME on the Hugging Face hub; or such a model's folder"
            added.add_argument("model", type=Path, help=kinds + "; or a .pte" * (name in ("explain", "profile")))
        return added

    command("demo", "compile and run a built-in example, and compare it with eager PyTorch", model=False)

    compile = command("compile", "compile a model to a .pte, or to a C library")
    compile.add_argument("-o", "--output", type=Path, metavar="FILE", help=_OUTPUT)
    compile.add_argument("--save-plan", type=Path, metavar="FILE", help="write each layer's scheme to this .json")
    compile.add_argument("--verify", action="store_true", help="write the file only if its results are right")
    compile.add_argument("--weights", type=Path, metavar="FILE", help="add the weights to this .ptd, not to the .pte")
    _verify_options(compile)
    add_flags(compile)

    run = command("run", "run a .pte and show its outputs and time", model=False)
    run.add_argument("model", type=Path, help="a .pte file")
    run.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the outputs with torch.save")
    _timing_options(run, "random ones of the largest sizes", repeat=1)
    run.add_argument("--kernels", type=Path, metavar="DIR", help=_KERNELS)

    generate = command("generate", "stream text from a language model's .pte, or transcribe a .wav", model=False)
    generate.add_argument("model", type=Path, help="a .pte from a recipe")
    generate.add_argument("prompt", help="a text, or for a speech model a .wav file")
    _generate_options(generate)
    generate.add_argument("--kernels", type=Path, metavar="DIR", help=_KERNELS)

    verify = command("verify", "compile a model and compare it on the runtime with eager PyTorch")
    _verify_options(verify)
    add_flags(verify)

    explain = command("explain", "show what runs on XNNPACK, what does not, and why")
    explain.add_argument("--json", action="store_true", help="print JSON, with an entry for every op")
    explain.add_argument("--html", type=Path, metavar="FILE", help="write a page with the graph and each pass's IR")
    _depth_option(explain)
    _flags_of_either(explain)

    profile = command("profile", "measure time by operator kind, module and line, beside eager PyTorch")
    profile.add_argument(
        "--etdump", type=Path, metavar="FILE", help="for a .pte: read this trace from a device instead"
    )
    profile.add_argument("--json", action="store_true", help="print JSON")
    _timing_options(profile, "the saved example inputs", repeat=10)
    _depth_option(profile)
    _flags_of_either(profile)

    importing = command("import", "write a model as .mlir, with its weights in a sidecar")
    importing.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: the model's name with .mlir")
    add_flags(importing, without=OF_PASSES)
    return top


def _flags_of_either(command: argparse.ArgumentParser) -> None:
    """For a command that takes a model or a .pte, where --kernels has a meaning for each."""
    summary = f"for a model: stock (the default) or generated; for a .pte: {_KERNELS}"
    command.add_argument("--kernels", default=argparse.SUPPRESS, metavar="KIND|DIR", help=summary)
    add_flags(command, without=["kernels"])


def _generate_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--max-tokens", type=count, metavar="N", help=_MAX_TOKENS)
    add("--temperature", type=fraction, default=0.0, metavar="T", help="default: 0, the most likely token")
    add("--top-k", type=count, metavar="K", help="draw from the K most likely tokens")
    add("--top-p", type=fraction, default=1.0, metavar="P", help="draw from the fewest whose chances add up to P")
    add("--seed", type=int, metavar="N", help="repeat the draws")
    add("--chat", action=argparse.BooleanOptionalAction, default=True, help="use the chat template; default: yes")
    add("--tokenizer", type=Path, metavar="DIR", help="default: the folder beside the file")
    _loading_options(command)


def _loading_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--weights", type=Path, metavar="FILE", help="the .pte's .ptd, if it has one that was moved")
    command.add_argument("--threads", type=count, metavar="N", help="default: the runtime's choice")


def _inputs_option(command: argparse.ArgumentParser, default: str) -> None:
    summary = f"a tuple of arguments, saved with torch.save; default: {default}"
    command.add_argument("--inputs", type=Path, metavar="FILE", help=summary)


def _verify_options(command: argparse.ArgumentParser) -> None:
    _inputs_option(command, "the saved example inputs")
    command.add_argument("--tolerance", type=fraction, help="the largest error allowed, over the largest output")
    command.add_argument("--reproducer", type=Path, metavar="FILE", help="where a mismatch's small .mlir goes")


def _timing_options(command: argparse.ArgumentParser, inputs: str, repeat: int) -> None:
    _inputs_option(command, inputs)
    command.add_argument("--method", metavar="NAME", help="default: forward, or the only method")
    _loading_options(command)
    command.add_argument("--repeat", type=count, default=repeat, metavar="N", help=f"timed calls; default: {repeat}")


def _depth_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--depth", type=count, default=2, metavar="N", help="levels of modules to show; default: 2")
